name: gitlab
description: >-
  Issues and merge requests of GitLab, one document each with its comments, and another for its internal notes. Titles
  start with the number, as in "#12 Crash on start" or "!7 Fix the crash". Scopes are <group>/<project>/issues and
  <group>/<project>/merge_requests.
tags: [gitlab, issues]
settings:
  baseUrl: { description: "The server's address, such as https://gitlab.example.org." }
  paths:
    type: array
    # GitLab would take a number for an id, which a group and a project may share.
    items: { type: string, pattern: "^[A-Za-z0-9_][A-Za-z0-9_.-]*(/[A-Za-z0-9_.-]+)*$", not: { pattern: "^[0-9]+$" } }
    minItems: 1
    required: true
    description: The groups or projects to index, by their paths, such as acme or acme/app. Subgroups are included.
  trustAddresses: { type: boolean, default: false, description: Your own server verifies its accounts' mail addresses. }
  trustPublic: { type: boolean, default: false, description: Everyone may read the public projects. }
  trustInternal: { type: boolean, default: false, description: Everyone may read the internal projects. }
auth: { scheme: bearer, env: GITLAB_TOKEN }
setup:
  - label: GitLab.com
    help: &help Make an access token with the scope read_api, for an account that is at least a Reporter.
    links:
      - matches: '(?:https://)?gitlab\.com/(?:groups/)?((?:[\w.-]+/)*?([\w.-]+))/-/(?:issues|merge_requests|work_items)(?:/\d+)?/?(?:[?#].*)?'
        set: { paths: $1 }
        name: $2
      # Without a dot in the last name, so that acme/app.atom stays a feed.
      - matches: '(?:https://)?gitlab\.com/(?:groups/)?((?:\w[\w.-]*/)*(\w[\w-]*))(?:\.git)?/?(?:[?#].*)?'
        set: { paths: $1 }
        name: $2
  - { label: Your own GitLab, help: *help, ask: [baseUrl] }
reasons:
  http-404: GitLab does not show this to the token; check that each of paths is a group or project, and baseUrl has no /api/v4
  members: the members of these projects cannot be read, so nobody finds their documents; make the token's account a member

http: { base: "https://gitlab.com", requestsPerSecond: 10 }
login: me().id
requests:
  me(): { get: /api/v4/user }
  account(id): { get: "/api/v4/users/{{ id }}", missing: [404] }
  project_at(path): { get: "/api/v4/projects/{{ path }}", missing: [404] }
  projects_in(path):
    get: /api/v4/groups/{{ path }}/projects?include_subgroups=true&with_shared=false&order_by=id&sort=asc&per_page=100
    items: answer
  group_items(path, kind, confidential):
    get: /api/v4/groups/{{ path }}/{{ kind }}?scope=all&non_archived=false&sort=asc&per_page=100
    query: &filter { updated_after: "{{ since }}", confidential: "{{ confidential }}" }
    items: answer
  project_items(id, kind, confidential):
    { get: "/api/v4/projects/{{ id }}/{{ kind }}?scope=all&sort=asc&per_page=100", query: *filter, items: answer }
  all_notes(item, kind):
    get: /api/v4/projects/{{ item.project_id }}/{{ kind }}/{{ item.iid }}/notes
    query: { activity_filter: only_comments, sort: asc, per_page: 100 }
    items: answer
  members(project): { get: "/api/v4/projects/{{ project.id }}/members/all?state=active&per_page=100", items: answer }

functions:
  single(path): "{{ project_at(path) if '/' in path else none }}"
  projects(path): "{{ [single(path)] if single(path) else projects_in(path) }}"
  # A project refuses to list what it has switched off.
  listed(path, kind, confidential): >-
    {{ group_items(path, kind, confidential) if not single(path)
       else [] if single(path)[kind ~ "_access_level"] == "disabled"
       else project_items(single(path).id, kind, confidential) }}
  # System notes are left out, since they can name what only the token may see.
  notes(item, kind, internal):
    for: note in ([] if item.user_notes_count == 0 else all_notes(item, kind))
    if: not note.system and note.author.state != "banned" and internal == (true in [note.internal, note.confidential])
    value: "{{ note }}"
  number(item, kind): "{{ '#' if kind == 'issues' else '!' }}{{ item.iid }}"
  # Whether more than its members may read a project's issues or merge requests.
  is_shown(project, kind, visibility): "{{ project.visibility == visibility and project[kind ~ '_access_level'] == 'enabled' }}"
  is_current(member): >-
    {{ member.state == "active" and member.membership_state | default("active") == "active"
       and (not member.expires_at | default(none) or member.expires_at[:10] > now[:10]) }}
  # GitLab.com verifies addresses, but other servers can be set not to.
  addresses(user):
    for:
      - trusted in [true] if settings.trustAddresses or settings.baseUrl == "https://gitlab.com" else []
      - full in [(account(user.id) or {}) if me().is_admin | default(false) else user]
      - address in [full.email | default(none) if full.confirmed_at | default(true) else none, full.public_email | default(none)]
    if: address
    value: "{{ address }}"
  with_role(project, least, below):
    for: member in members(project)
    if: least <= member.access_level and member.access_level < below and is_current(member)
    value: "{{ member }}"
  involved(issue): "{{ ([issue.author] + issue.assignees) | selectattr('state', 'eq', 'active') | list }}"

partitions:
  for: [path in settings.paths, "kind in ['issues', 'merge_requests']"]
  id: "{{ path | lower }}:{{ kind }}"
  gone: "true"

documents:
  for:
    - item in listed(path, kind, none)
    - internal in [false, true] if notes(item, kind, true) else [false]
  # Only administrators see what a banned account wrote.
  if: item.author.state != "banned"
  id: "{{ kind }}:{{ item.id }}{{ ':internal' if internal else '' }}"
  # Deleting a note does not change its issue, nor does an edit within a minute of the last change.
  version:
    - "{{ item.updated_at }} {{ item.title }} {{ item.milestone.title }} {{ item.web_url }}"
    - "{% for note in notes(item, kind, internal) %}{{ note.id }}@{{ note.updated_at }} {% endfor %}"
  scope: ["{{ item.references.full | matches('^[^#!]+') | first | split('/') | list }}", "{{ kind }}"]
  labels: "{{ item.labels }}"
  audiences:
    - "{{ item.project_id }}:{{ kind }}"
    - "{{ ['confidential:' ~ item.id] if kind == 'issues' and item.confidential else [] }}"
    - "{{ [item.project_id ~ ':reporter'] if internal else [] }}"
  title: "{{ number(item, kind) }} {{ item.title }}{{ ' (internal notes)' if internal }}"
  url: "{{ item.web_url }}{{ '#note_' ~ notes(item, kind, true)[0].id if internal }}"
  created: "{{ item.created_at }}"
  updated: "{{ item.updated_at }}"
  metadata: { state: "{{ item.state }}", milestone: "{{ item.milestone.title }}", branch: "{{ item.source_branch }}" }
  text: |
    {{ item.description if not internal }}
    {% for note in notes(item, kind, internal) %}

    {{ note.author.username }}{{ " on " ~ note.position.new_path if note.position.new_path }}: {{ note.body }}
    {% endfor %}
  people:
    - { for: "post in ([] if internal else [item]) + notes(item, kind, internal)", name: "{{ post.author.username }}" }
    - { for: "user in item.assignees or []", role: assignee, name: "{{ user.username }}" }
    - { for: "user in item.reviewers or []", role: cc, name: "{{ user.username }}" }

audiences:
  # Each role's audience takes in the one above it. The numbers are GitLab's access levels.
  - for:
      - path in settings.paths
      - project in projects(path)
      - >-
        role in [{"name": "guest", "least": 10, "below": 15, "above": ["planner"]},
                 {"name": "planner", "least": 15, "below": 20, "above": ["reporter"]},
                 {"name": "reporter", "least": 20, "below": 100, "above": []}]
    id: "{{ project.id }}:{{ role.name }}"
    members:
      - { for: name in role.above, audience: "{{ project.id }}:{{ name }}" }
      - { for: "user in with_role(project, role.least, role.below)", account: "id:{{ user.id }}" }
      - { for: ["user in with_role(project, role.least, role.below)", address in addresses(user)], address: "{{ address }}" }
  - for: [path in settings.paths, project in projects(path), "kind in ['issues', 'merge_requests']"]
    if: project[kind ~ "_access_level"] in ["enabled", "private"]
    id: "{{ project.id }}:{{ kind }}"
    members:
      - { if: "settings.trustPublic and is_shown(project, kind, 'public')", everyone: true }
      - { if: "settings.trustInternal and is_shown(project, kind, 'internal')", everyone: true }
      - audience: "{{ project.id }}:{{ 'guest' if kind == 'issues' or is_shown(project, kind, 'public') else 'reporter' }}"
  - for: [path in settings.paths, "issue in listed(path, 'issues', true)"]
    id: "confidential:{{ issue.id }}"
    members:
      - audience: "{{ issue.project_id }}:planner"
      - { for: user in involved(issue), account: "id:{{ user.id }}" }
      - { for: [user in involved(issue), address in addresses(user)], address: "{{ address }}" }
