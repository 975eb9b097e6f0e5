name: gitea
description: >-
  Issues and pull requests of Gitea or Forgejo, one document each with its comments and reviews. Titles start with the
  number, as in "#12 Crash on start". Scopes are <owner>/<repo>/issues and <owner>/<repo>/pulls.
tags: [gitea, issues]
setup:
  - { label: With a token, help: "In Settings, Applications, let it read issue, organization, repository and user." }
reasons: { http-404: Gitea does not show this to the token; check baseUrl and owners and that its user is a member }
settings:
  baseUrl: { description: "The server's address, such as https://git.example.org." }
  owners: { type: array, items: { type: string }, minItems: 1, required: true, description: Organizations or users. }
  trustAddresses: { type: boolean, default: false, description: The server verifies its accounts' mail addresses. }
  trustPublic: { type: boolean, default: false, description: Everyone may read its public repositories. }
auth: { scheme: prefix, name: token, env: GITEA_TOKEN }
http: { paging: { page: page, last: "'x-total-count' in headers and count >= headers['x-total-count'] | int" } }
login: me().id
requests:
  me(): { get: /api/v1/user }
  account(name): { get: "/api/v1/users/{{ name }}" }
  # The search finds nothing for an owner that is hidden from the token, whereas `account` fails.
  issues(owner):
    get: /api/v1/repos/issues/search?state=all&limit=50
    query: { owner: "{{ account(owner).login }}", since: "{{ since }}" }
    items: answer
  repository(at): { get: "/api/v1/repos/{{ at.owner }}/{{ at.name }}" }
  comments(at, n): { get: "/api/v1/repos/{{ at.owner }}/{{ at.name }}/issues/{{ n }}/comments" }
  reviews(at, n): { get: "/api/v1/repos/{{ at.owner }}/{{ at.name }}/pulls/{{ n }}/reviews?limit=50", items: answer }
  remarks(at, n, id): { get: "/api/v1/repos/{{ at.owner }}/{{ at.name }}/pulls/{{ n }}/reviews/{{ id }}/comments" }
  repos(owner): { get: "/api/v1/repos/search?uid={{ account(owner).id }}&exclusive=true&limit=50", items: answer.data }
  collaborators(it): { get: "/api/v1/repos/{{ it.owner.login }}/{{ it.name }}/collaborators?limit=50", items: answer }
  teams(it): { get: "/api/v1/repos/{{ it.owner.login }}/{{ it.name }}/teams", missing: [405] } # A user has none.
  teammates(team): { get: "/api/v1/teams/{{ team.id }}/members?limit=50", items: answer }
functions:
  kind(issue): "{{ 'pulls' if issue.pull_request else 'issues' }}"
  is_on(repo, unit): "{{ 'internal_tracker' in repo if unit == 'issues' else repo.has_pull_requests }}"
  sent(it): "{{ reviews(it.repository, it.number) | rejectattr('state', 'eq', 'PENDING') if it.pull_request else [] }}"
  diff(it): { for: [review in sent(it), "post in remarks(it.repository, it.number, review.id)"], value: "{{ post }}" }
  posts(it): "{{ [it] | chain(comments(it.repository, it.number), sent(it), diff(it)) }}"
  members(repo, unit):
    for: ["team in teams(repo) or []", user in teammates(team)]
    if: team.permission in ['owner', 'admin'] or team.units_map['repo.' ~ unit] | default('none') != 'none'
    value: "{{ user }}"
partitions: { for: owner in settings.owners, id: "{{ owner | lower }}", gone: "true" }
documents:
  for: issue in issues(owner)
  if: is_on(repository(issue.repository), kind(issue))
  id: "{{ issue.id }}"
  # Downloading an attachment changes the issue's `assets`, and editing a comment does not change the issue.
  version:
    - "{{ dict(issue, assets=(issue.assets or []) | map(attribute='uuid') | list) }}"
    - "{{ comments(issue.repository, issue.number) | map(attribute='updated_at') }}"
  scope: ["{{ issue.repository.owner }}", "{{ issue.repository.name }}", "{{ kind(issue) }}"]
  labels: "{{ issue.labels | map(attribute='name') }}"
  audiences: "{{ issue.repository.id }}:{{ kind(issue) }}"
  title: "#{{ issue.number }} {{ issue.title }}"
  url: "{{ issue.html_url }}"
  created: "{{ issue.created_at }}"
  updated: "{{ issue.updated_at }}"
  metadata: { state: "{{ issue.state }}", milestone: "{{ issue.milestone.title }}" }
  text: "{% for post in posts(issue) if post.body %}{{ post.user.login }}: {{ post.body }}\n\n{% endfor %}"
  people:
    - { for: post in posts(issue), name: "{{ post.user.login }}" }
    - { for: "user in issue.assignees or []", role: assignee, name: "{{ user.login }}" }
  attachments:
    for: [post in posts(issue), "file in post.assets or []"]
    name: "{{ file.name }}"
    size: "{{ file.size }}"
    get: /attachments/{{ file.uuid }}
audiences:
  for: [owner in settings.owners, repo in repos(owner), "unit in ['issues', 'pulls']"]
  if: is_on(repo, unit)
  id: "{{ repo.id }}:{{ unit }}"
  members:
    - { if: "settings.trustPublic and not repo.private and repo.owner.visibility == 'public'", everyone: true }
    - for: user in ([account(owner)] if teams(repo) is none else []) | chain(collaborators(repo), members(repo, unit))
      if: not user.prohibit_login and (user.active or not me().is_admin)
      address: "{{ user.email if settings.trustAddresses else none }}"
      account: "id:{{ user.id }}"
