name: jira
description: >-
  Jira issues, one document each, with their comments and attachments. Titles start with the key, such as ENG-12.
  Labels are the issue's labels, components, type and status.
tags: [jira, issues]
reconcileHours: 6
settings:
  baseUrl: { type: string, required: true, description: "Jira's address, such as https://acme.atlassian.net." }
  user:
    type: string
    description: On Cloud, the mail address of the token's account. Leave it out for a personal access token of Data Center.
  projects:
    type: array
    items: { type: string, pattern: '^\w+$' }
    default: []
    description: The keys of the projects to index, such as ENG. By default, all that the account can browse.
  trustAddresses:
    type: boolean
    default: false
    description: On Data Center, know people by their mail addresses. Set it only if they cannot edit those themselves.
auth: { scheme: bearer, userConfig: user, env: JIRA_TOKEN }
http: { requestsPerSecond: 10 }
setup:
  - label: Jira Cloud
    help: Make an API token at https://id.atlassian.com/manage-profile/security/api-tokens.
    ask: [user]
    optional: [projects]
    links:
      - matches: '(?:https://)?([\w-]+)\.atlassian\.net/(?:browse|(?:jira/(?:\w+/){1,2})?projects)/(\w+)(?:[-/?#].*)?'
        set: { baseUrl: "https://$1.atlassian.net", projects: $2 }
        name: $2
      - matches: '(?:https://)?([\w-]+)\.atlassian\.net(?:/|/jira(?:/.*)?)?'
        set: { baseUrl: "https://$1.atlassian.net" }
        name: $1
  - label: Jira Data Center
    help: Make a token under Profile, Personal Access Tokens.
    optional: [projects]
reasons:
  project: a key in projects is not that of a project which the account can see; correct it or take it out
  members: nobody reads by permissions that could not be listed; check that the account has Administer Jira, or see --verbose

# Jira takes a wrong password for an anonymous visitor. Cloud tells its time only to those who are signed in.
login: (cloud() and server().serverTime) or me().active

requests:
  server(): { get: /rest/api/2/serverInfo }
  me(): { get: /rest/api/2/myself, query: { expand: groups } }
  cloud_projects():
    get: /rest/api/3/project/search
    query: { expand: lead, maxResults: 100 }
    items: answer.values
    paging: { offset: startAt, last: answer.isLast }
  server_projects(): { get: /rest/api/2/project, query: { expand: lead }, items: answer }
  cloud_search(jql, fields):
    get: /rest/api/3/search/jql
    query: { jql: "{{ jql }}", fields: "{{ fields }}", maxResults: "{{ 5000 if fields == 'id' else 100 }}" }
    items: answer.issues
    paging: { cursor: answer.nextPageToken, param: nextPageToken }
  server_search(jql, fields):
    get: /rest/api/2/search
    query: { jql: "{{ jql }}", fields: "{{ fields }}", maxResults: "{{ 5000 if fields == 'id' else 100 }}" }
    items: answer.issues
    paging: { offset: startAt, last: count >= answer.total }
  all_comments(issue):
    get: /rest/api/{{ api() }}/issue/{{ issue.id }}/comment
    query: { maxResults: 100 }
    items: answer.comments
    paging: { offset: startAt, last: count >= answer.total }

  # The rest is for permissions, which only administrators may read.
  rights(): { get: /rest/api/2/mypermissions, query: { permissions: ADMINISTER }, missing: [404] }
  applications(): { get: /rest/api/2/applicationrole, items: answer }
  members(group):
    get: /rest/api/2/group/member
    query: { groupname: "{{ group }}", maxResults: 50 }
    items: answer.values
    paging: { offset: startAt, last: answer.isLast }
  scheme(project):
    get: /rest/api/2/project/{{ project.id }}/permissionscheme
    query: { expand: "permissions,user" }
    missing: [403, 404]
  role_links(project): { get: "/rest/api/{{ api() }}/project/{{ project.id }}/role" }
  role(project, id): { get: "/rest/api/{{ api() }}/project/{{ project.id }}/role/{{ id }}" }
  security_schemes(): { get: /rest/api/2/issuesecurityschemes, items: answer.issueSecuritySchemes }
  security(project): { get: "/rest/api/3/project/{{ project.id }}/issuesecuritylevelscheme" }
  secured(project):
    get: /rest/api/3/issuesecurityschemes/project
    query: { projectId: "{{ project.id }}" }
    items: answer.values
    paging: { offset: startAt, last: answer.isLast }
  level_members(level):
    get: /rest/api/3/issuesecurityschemes/level/member
    query: { levelId: "{{ level.id }}" }
    items: answer.values
    paging: { offset: startAt, last: answer.isLast }

functions:
  cloud(): "{{ server().deploymentType | default('') == 'Cloud' }}"
  api(): "{{ 3 if cloud() else 2 }}"
  search(jql, fields): "{{ cloud_search(jql, fields) if cloud() else server_search(jql, fields) }}"
  chosen(project): "{{ not settings.projects or project.key in settings.projects | map('upper') }}"
  projects():
    for: project in (cloud_projects() if cloud() else server_projects())
    if: chosen(project)
    value: "{{ project }}"
  # Cloud refuses a query without a condition.
  in_projects(): "project {{ 'IN (' ~ projects() | map(attribute='id') | join(', ') ~ ')' if settings.projects else 'IS NOT EMPTY' }}"
  # A bare number is an instant, while a date would be in the account's time zone.
  # What is new is listed for all projects, to notice an issue that has moved out of the chosen ones.
  selection(): >-
    {% if settings.projects and projects() | length < settings.projects | unique | length %}{{ fail('project') }}{% endif -%}
    {{ 'updated >= ' ~ (since | seconds) * 1000 if since else in_projects() }} ORDER BY created DESC, key DESC
  wanted(): "summary,description,environment,project,issuetype,status,priority,resolution,labels,components,fixVersions,\
    parent,duedate,created,updated,reporter,assignee,comment,attachment,security,issuerestriction"

  # Data Center's text is wiki markup, and Cloud's is a tree.
  words(node): >-
    {% if node is string %}{{ node }}{% elif node %}{{ node.text or node.attrs.text or node.attrs.url or node.attrs.alt }}
    {%- if node.attrs.title %}{{ node.attrs.title ~ '\n' }}{% endif %}
    {%- if node.type == 'date' %}{{ node.attrs.timestamp | int | date('%Y-%m-%d') }}{% endif %}
    {%- for child in node.content %}{{ words(child) }}{% endfor %}
    {%- if node.content or node.type in ['hardBreak', 'blockCard', 'embedCard'] %}{{ '\n' }}{% endif %}{% endif %}
  # A search gives only some of many comments.
  comments(issue): >-
    {{ issue.fields.comment.comments
    if issue.fields.comment is defined and issue.fields.comment.comments | length >= issue.fields.comment.total
    else all_comments(issue) }}
  restricted(issue): { for: comment in comments(issue), if: comment.visibility | default(none), value: "{{ comment }}" }
  limits_on_files(issue):
    for: comment in restricted(issue)
    if: cloud() and comment.body | tojson | matches('"media(?:Inline)?"')
    value: "{{ comment.visibility }}"
  # What fewer people may read than the issue is a document of its own. Cloud restricts a comment's files with it but does
  # not tell which they are, so all of the issue's files then take the limits of all such comments.
  parts(issue): "{{ whole(issue) + restricted_parts(issue) + file_parts(issue) }}"
  whole(issue):
    - id: "{{ issue.id }}"
      body: true
      comments: { for: comment in comments(issue), if: not comment.visibility | default(none), value: "{{ comment }}" }
      files: "{{ [] if limits_on_files(issue) else issue.fields.attachment | default([]) }}"
      limits: []
  restricted_parts(issue):
    for: comment in restricted(issue)
    value:
      id: "{{ issue.id }}/comments/{{ comment.id }}"
      comments: ["{{ comment }}"]
      files: []
      limits: ["{{ comment.visibility }}"]
  file_parts(issue):
    for: files in [issue.fields.attachment | default([])]
    if: files and limits_on_files(issue)
    value: { id: "{{ issue.id }}/files", comments: [], files: "{{ files }}", limits: "{{ limits_on_files(issue) }}" }

  # Other accounts still sync, and nobody is admitted. For an administrator, a refusal is a failure.
  is_admin(): "{{ rights().permissions.ADMINISTER.havePermission if rights() else none }}"
  browsers(project): >-
    {{ (scheme(project) or (fail('members') if is_admin() else {'permissions': []})).permissions
    | selectattr('permission', 'eq', 'BROWSE_PROJECTS') | map(attribute='holder') | list }}
  viewers(level): "{{ [] if is_admin() is false else level_members(level) | map(attribute='holder') | list }}"
  # What a project's permission scheme and each of its security levels grant.
  rules(project): >-
    {{ [{'id': 'project:' ~ project.id, 'jql': 'project = ' ~ project.id, 'holders': browsers(project)}] + levels(project) }}
  has_levels(project): >-
    {{ cloud() and not project.simplified | default(false)
    and secured(project) | map(attribute='issueSecuritySchemeId', default=none) | reject('in', [none, '-1']) | list }}
  levels(project):
    for: level in (security(project).levels if has_levels(project) else [])
    value: { id: "project:{{ project.id }}:level:{{ level.id }}", jql: "level = {{ level.id }}", holders: "{{ viewers(level) }}" }
  # Asking for roles without the right to see the scheme gives a 401, which would pass for a wrong token.
  roles(project):
    for: link in (role_links(project) | items if scheme(project) else [])
    value: "{{ role(project, link[1] | split('/') | last) }}"
  licensed(key): { for: [it in applications(), group in it.groups], if: "key in ['', it.key]", value: "{{ group }}" }
  granted(project, rule):
    for: holder in rule.holders
    value: "{{ holder_id(project, holder.type | lower, holder.parameter | default(''), holder.user | default(none)) }}"
  actors(it):
    for: actor in it.actors | default([])
    value: "{{ 'group:' ~ actor.name if actor.type == 'atlassian-group-role-actor' else person(actor.actorUser | default(actor)) }}"
  mentioned(project):
    - { for: [rule in rules(project), "id in granted(project, rule)"], if: id, value: "{{ id }}" }
    - { for: [it in roles(project), id in actors(it)], value: "{{ id }}" }
  person(user): "user:{{ user.accountId | default(user.name | default('')) }}"
  account(user): "{{ user.accountId if cloud() else user.key }}"
  address(user): "{{ user.emailAddress | default('') if cloud() or settings.trustAddresses else '' }}"
  users_in(id): "{{ members(id[6:]) if id is startingwith('group:') and id[6:] else [] }}"
  # The audience of a grant's holder. Nobody reads by other kinds, such as a custom field or the customer portal.
  holder_id(project, type, parameter, user): >-
    {% if type == 'group' %}group:{{ parameter }}
    {%- elif type == 'projectrole' %}project:{{ project.id }}:role:{{ parameter }}
    {%- elif type in ['applicationrole', 'anyone'] %}application:{{ parameter }}
    {%- elif type == 'user' %}{{ person(user or {'accountId': parameter}) }}
    {%- elif type in ['projectlead', 'lead'] %}{{ person(project.lead | default({})) }}{% endif %}
  # A grant to the reporter or the assignee makes an audience of its own: the rule's readers, and those people.
  widened(id, holders, issue): "{{ [id] + named(holders | map(attribute='type') | list, issue) }}"
  named(types, issue):
    for: field in ['reporter', 'assignee']
    if: field in types and issue.fields[field] | default(none)
    value: "{{ person(issue.fields[field]) }}"
  # The reader of an issue must be in one audience of each of these lists.
  gates(issue):
    - "{{ widened('project:' ~ issue.fields.project.id, browsers(issue.fields.project), issue) }}"
    - "{{ widened('project:' ~ issue.fields.project.id ~ ':level:' ~ issue.fields.security.id, viewers(issue.fields.security), issue)
      if cloud() and issue.fields.security | default(none) else [] }}"
  # No list tells the members of a level on Data Center, or of a team-managed project's restriction.
  # Such a project's issue counts as restricted unless Jira says that it is not.
  is_locked(issue): >-
    {{ issue.fields.security | default(none) if not cloud()
    else (issue.fields.issuerestriction | default({}, true)).issuerestrictions | default(issue.fields.project.simplified | default(false)) }}
  # Data Center leaves out a hidden level just as it does an empty one, but a query tells them apart.
  asks_levels(): "{{ not cloud() and security_schemes() | length > 0 }}"
  in_sight(level): "{{ search(in_projects() ~ (' AND level ' ~ level if asks_levels() else '') ~ ' ORDER BY created, key', 'id') }}"
  any_of(ids): "{{ ids | tojson if ids | length > 1 else ids }}"
  personal_rules():
    for: [project in projects(), rule in rules(project)]
    if: rule.holders | selectattr('type', 'in', ['reporter', 'assignee']) | list
    value: "{{ rule.jql }}"
  issues_of(clauses): "{{ search(clauses | join(' OR ') ~ ' ORDER BY created', 'project,security,reporter,assignee') if clauses else [] }}"

documents:
  for: ["issue in search(selection(), wanted())", part in parts(issue)]
  id: "{{ part.id }}"
  deleted: not chosen(issue.fields.project)
  scope:
    - projects
    - "{{ issue.fields.project.key }}"
    - "{{ ['restricted'] if part.limits or issue.fields.security | default(none) or is_locked(issue) else [] }}"
  labels:
    - "{{ issue.fields.labels }}"
    - "{{ (issue.fields.components or []) | map(attribute='name') }}"
    - "{{ [issue.fields.issuetype.name, issue.fields.status.name] }}"
  audiences:
    # No grant admits someone without access to Jira, such as a service desk's customer.
    - "application:"
    - "issue:{{ issue.id }}"
    - { for: ids in gates(issue), value: "{{ any_of(ids) }}" }
    - for: limit in part.limits
      value: "{{ 'group:' if limit.type == 'group' else 'project:' ~ issue.fields.project.id ~ ':role-named:' }}{{ limit.value }}"
    # A field configuration can hide the level.
    - { if: cloud() and issue.fields.security is undefined, value: "project:{{ issue.fields.project.id }}:without-levels" }
    - { if: is_locked(issue), value: nobody }
  title: "{{ issue.key }} {{ issue.fields.summary }}"
  text: |
    {{ issue.key }} {{ issue.fields.summary }}
    {% for body in [issue.fields.description, issue.fields.environment] if body and part.body %}

    {{ words(body) | trim }}
    {% endfor %}
    {% for comment in part.comments %}

    {{ comment.author.displayName or 'Anonymous' }}: {{ words(comment.body) | trim }}
    {% endfor %}
  url: "{{ server().baseUrl }}/browse/{{ issue.key }}"
  thread: "{{ issue.id }}"
  created: "{{ issue.fields.created if part.body or not part.comments else part.comments[0].created }}"
  updated: "{{ issue.fields.updated }}"
  metadata:
    key: "{{ issue.key }}"
    project: "{{ issue.fields.project.name }}"
    type: "{{ issue.fields.issuetype.name }}"
    status: "{{ issue.fields.status.name }}"
    priority: "{{ issue.fields.priority.name }}"
    resolution: "{{ issue.fields.resolution.name }}"
    fixVersions: "{{ (issue.fields.fixVersions or []) | map(attribute='name') | list or none }}"
    parent: "{{ issue.fields.parent.key }}"
    due: "{{ issue.fields.duedate }}"
  people:
    - { if: part.body, name: "{{ issue.fields.reporter.displayName }}", address: "{{ issue.fields.reporter.emailAddress }}" }
    - { for: comment in part.comments, name: "{{ comment.author.displayName }}", address: "{{ comment.author.emailAddress }}" }
    - { role: assignee, name: "{{ issue.fields.assignee.displayName }}", address: "{{ issue.fields.assignee.emailAddress }}" }
  attachments:
    - for: file in (part.files if cloud() else [])
      get: /rest/api/3/attachment/content/{{ file.id }}?redirect=false
      name: "{{ file.filename }}"
      type: "{{ file.mimeType }}"
      size: "{{ file.size }}"
    - for: file in ([] if cloud() else part.files)
      get: /secure/attachment/{{ file.id }}/{{ file.filename }}
      name: "{{ file.filename }}"
      type: "{{ file.mimeType }}"
      size: "{{ file.size }}"

audiences:
  # Grants and roles name people without their addresses, so each of Jira's users is an audience.
  - for: [group in licensed(''), user in members(group)]
    id: "{{ person(user) }}"
    members: [{ account: "{{ account(user) }}" }, { address: "{{ address(user) }}" }]
  - for: key in [''] + applications() | map(attribute='key') | list
    id: "application:{{ key }}"
    members: { for: group in licensed(key), audience: "group:{{ group }}" }
  - for: [project in projects(), rule in rules(project)]
    id: "{{ rule.id }}"
    members: { for: "id in (granted(project, rule) if scheme(project) else fail('members'))", audience: "{{ id }}" }
  - for: project in projects()
    if: cloud()
    id: "project:{{ project.id }}:without-levels"
    members: { if: not has_levels(project), everyone: true }
  - { id: nobody, members: [] }
  # No search for changes tells of an issue that has left the account's sight. It is missing here, which hides it.
  - { for: issue in in_sight('IS EMPTY'), id: "issue:{{ issue.id }}", members: { everyone: true } }
  - { for: "issue in (in_sight('IS NOT EMPTY') if asks_levels() else [])", id: "issue:{{ issue.id }}", members: [] }
  - for: [project in projects(), it in roles(project)]
    id: "project:{{ project.id }}:role:{{ it.id }}"
    members: { for: id in actors(it), audience: "{{ id }}" }
  # A comment names its role, and has no id for it.
  - for: [project in projects(), it in roles(project)]
    id: "project:{{ project.id }}:role-named:{{ it.name }}"
    members: { audience: "project:{{ project.id }}:role:{{ it.id }}" }
  # The account sees a group's comments only as its member, so its own groups cover them.
  - for: group in licensed('') + me().groups['items'] | map(attribute='name') | list
    id: "group:{{ group }}"
    members:
      - { for: user in members(group), account: "{{ account(user) }}" }
      - { for: user in members(group), address: "{{ address(user) }}" }
  # The groups that projects name. Whoever else is still unlisted has no access to Jira.
  - for: [project in projects(), ids in mentioned(project), id in ids]
    id: "{{ id }}"
    members:
      - { for: user in users_in(id), account: "{{ account(user) }}" }
      - { for: user in users_in(id), address: "{{ address(user) }}" }
  - for: [issue in issues_of(personal_rules()), ids in gates(issue), "id in (ids[1:] + [any_of(ids)] if ids[1:] else [])"]
    id: "{{ id }}"
    members: { for: "part in ([] if id in ids else ids)", audience: "{{ part }}" }
