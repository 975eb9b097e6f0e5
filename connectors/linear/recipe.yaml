name: linear
description: Linear issues, one document each, with their comments and files. Search by words or by a key like ENG-12.
tags: [linear, issues, pii]
settings: { filesUrl: { type: string, default: "https://uploads.linear.app", description: Where uploaded files are. } }
auth: { scheme: header, name: Authorization, env: LINEAR_API_KEY }
setup: [{ label: Linear, help: Make a key under Security & access., links: [{ matches: 'https://linear\.app/\S*' }] }]
http:
  base: https://api.linear.app
  rateLimited: "'RATELIMITED' in (answer.errors or []) | map(attribute='extensions.code')"
  others: [{ config: filesUrl, url: "https://uploads.linear.app", credential: token }]
requests:
  issues(): # Nested page sizes multiply, and Linear refuses a query above 10,000 points. This one has about 3,000.
    post: /graphql
    graphql: |
      query($filter: IssueFilter, $after: String) { issues(filter: $filter, includeArchived: true, first: 50,
        after: $after) { pageInfo { hasNextPage endCursor } nodes { id identifier title description url createdAt
          updatedAt archivedAt trashed team { id key } state { name } creator { name email } assignee { name email }
          comments(first: 10, includeArchived: true) {{ fields('comments') }} labels(first: 5) {{ fields('labels') }}
          attachments(first: 5, includeArchived: true) {{ fields('attachments') }} } } }
    variables: { filter: "{{ {'or': [{'updatedAt': {'gte': since}}, {'id': {'in': discussed()}}]} if since else {} }}" }
    items: answer.data.issues
  whole(id, list):
    post: /graphql
    graphql: "query($after: String) { issue(id: {{ id | tojson }}) {
      {{ list }}(after: $after, includeArchived: true) {{ fields(list) }} } }"
    items: answer.data.issue[list]
  workspace(list):
    post: /graphql
    graphql: "query($after: String) { {{ list }}(first: 250, after: $after
      {% if list == 'comments' %}filter: { updatedAt: { gte: {{ since | tojson }} } }{% endif %}) {{ fields(list) }} }"
    items: answer.data[list]
functions:
  fields(list): |
    { pageInfo { hasNextPage endCursor } nodes { archivedAt {{ {
      'comments': 'issueId body createdAt user { name email } botActor { name userDisplayName }',
      'labels': 'name', 'attachments': 'title url', 'users': 'email active canAccessAnyPublicTeam',
      'teams': 'id visibility', 'teamMemberships': 'team { id } user { email active }' }[list] }} } }
  all(issue, list): { for: "it in (whole(issue.id, list) if issue[list].pageInfo.hasNextPage else issue[list].nodes)",
    if: not it.archivedAt or (issue.archivedAt and issue.archivedAt | seconds - it.archivedAt | seconds < 86400),
    value: "{{ it }}" } # Keeps what was archived along with the issue, but not what was removed from it before.
  discussed(): "{{ workspace('comments') | map(attribute='issueId') | select | unique | list }}"
  text(issue): |
    {{ issue.description or '' }}
    {% for link in all(issue, 'attachments') %}[{{ link.title }}]({{ link.url }}){{ '\n' }}{% endfor %}
    {% for it in all(issue, 'comments') | sort(attribute='createdAt') +%}
    {{ it.user.name or it.botActor.userDisplayName or it.botActor.name or 'Someone' }}: {{ it.body }}
    {% endfor %}
documents:
  for: issue in issues()
  id: "{{ issue.id }}"
  version: "{{ [issue, text(issue)] }}"
  deleted: issue.trashed
  scope: [teams, "{{ issue.team.key }}"]
  labels: "{{ all(issue, 'labels') | map(attribute='name') | list }}"
  audiences: ["team:{{ issue.team.id }}"]
  title: "{{ issue.identifier }}: {{ issue.title }}"
  text: "{{ text(issue) }}"
  url: "{{ issue.url }}"
  created: "{{ issue.createdAt }}"
  updated: "{{ issue.updatedAt }}"
  metadata: { key: "{{ issue.identifier }}", state: "{{ issue.state.name }}" }
  people:
    - { if: issue.creator, name: "{{ issue.creator.name }}", address: "{{ issue.creator.email }}" }
    - { for: "it in all(issue, 'comments')", if: it.user, name: "{{ it.user.name }}", address: "{{ it.user.email }}" }
    - { if: issue.assignee, role: assignee, name: "{{ issue.assignee.name }}", address: "{{ issue.assignee.email }}" }
  attachments:
    for: link in text(issue) | matches('\\[([^\\[]*?]\\([^)\\s]+)') | map('replace', '](<', '](') | unique
    if: link | split('](') | last is startingwith(settings.filesUrl ~ '/')
    name: "{{ link | split('](') | first or 'file' }}"
    get: "{{ link | split('](') | last | trim('>') }}"
audiences: # A team that is not public is read by its members alone, and a guest reads only the teams they are in.
  - id: workspace
    members: [{ for: it in workspace('users'), if: it.active and it.canAccessAnyPublicTeam, address: "{{ it.email }}" }]
  - for: team in workspace('teams')
    id: "team:{{ team.id }}"
    members:
      - { if: team.visibility == 'public', audience: workspace }
      - { for: "it in workspace('teamMemberships') | selectattr('team.id', 'eq', team.id)",
          if: it.user.active, address: "{{ it.user.email }}" }
