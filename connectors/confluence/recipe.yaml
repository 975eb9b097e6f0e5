name: confluence
description: >-
  Confluence pages and blog posts, one document each, with their comments and attachments. Narrow a search by the scope
  spaces/KEY, by label: or by from:.
tags: [confluence, documents]
# Only a reconcile notices a move or a deletion.
reconcileHours: 6
settings:
  baseUrl:
    type: string
    required: true
    description: The site's address, such as https://acme.atlassian.net/wiki or https://confluence.example.org.
  user: { type: string, description: "On Cloud, the mail address of the token's account. On Data Center, leave it empty." }
  spaces:
    type: array
    items: { type: string, minLength: 1 }
    default: []
    description: The keys of the spaces to index, such as ENG. By default, all that the account can view.
  openSpaces:
    type: array
    items: { type: string, minLength: 1 }
    default: []
    description: The keys of spaces that every person may search, whatever their permissions. Page restrictions still apply.
  trustAddresses:
    type: boolean
    default: false
    description: On Data Center, know people by the mail address in their profile. Set it if they cannot edit that address.
auth: { scheme: bearer, userConfig: user, env: CONFLUENCE_TOKEN }
setup:
  - label: Confluence Cloud
    help: Make an API token at https://id.atlassian.com/manage-profile/security/api-tokens.
    ask: [user]
    optional: [spaces]
    links:
      - matches: '(?:https://)?([\w-]+)\.atlassian\.net/wiki/spaces/(~?([\w-]+))(?:[/?#].*)?'
        set: { baseUrl: "https://$1.atlassian.net/wiki", spaces: $2 }
        name: $3
      - matches: '(?:https://)?([\w-]+)\.atlassian\.net/wiki(?:/home|/spaces)?/?(?:[?#].*)?'
        set: { baseUrl: "https://$1.atlassian.net/wiki" }
        name: $1
  - label: Confluence Data Center
    help: Make a token under your profile's Settings, Personal Access Tokens.
    optional: [spaces]
reasons:
  anonymous: Confluence took the token for an anonymous visitor; check the token, and on Cloud set user to its account's address
  http-403: Confluence refused the account; check the token, and on Cloud that user is its account's address
  no-spaces: Confluence lists no spaces at baseUrl; on Cloud it ends in /wiki, and the account must be able to view a space
  unknown-space: a key in spaces names no current space that the account can view; correct it or take it out
  members: >-
    the permissions of these spaces, groups or pages cannot be read, so nobody finds pages by them; on Data Center (9.1 or
    later) make the account an administrator of each space, or list the space in openSpaces

http:
  requestsPerSecond: 10
  paging: { link: answer._links.next }
  allow: [GET /rest/api/content/*/child/attachment/*/download, GET /download/attachments/**]
  others: [{ url: "https://api.media.atlassian.com", allow: [GET /file/**] }]
login: not me() or me().type == "known"

requests:
  me(): { get: /rest/api/user/current, missing: [404] }
  user_by_id(id):
    get: /rest/api/user
    query:
      accountId: "{{ id if cloud() else none }}"
      key: "{{ none if cloud() else id }}"
      expand: "{{ 'operations' if cloud() else 'status' }}"
    missing: [404]
  # CQL reads a date in the account's time zone, so this asks for an age.
  cloud_news():
    get: /rest/api/search
    query: &news
      cql: >-
        type in (page, blogpost, comment, attachment){{ in_spaces() }}
        and lastmodified >= now("-{{ (now | seconds - since | seconds) // 60 + 1 }}m") order by lastmodified desc
      expand: content.container
      excerpt: none
      limit: 100
    items: answer.results
  # Data Center gives no link to the next page here.
  server_news():
    get: /rest/api/search
    query: *news
    items: answer.results
    paging: { cursor: answer.start + answer.limit, param: start, last: answer.start + answer.limit >= answer.totalSize }
  search(cql, expand, limit):
    { get: /rest/api/content/search, query: { cql: "{{ cql }}", expand: "{{ expand }}", limit: "{{ limit }}" }, items: answer.results }
  restrictions(id): { get: "/rest/api/content/{{ id }}/restriction/byOperation", query: { expand: "read.restrictions.user,read.restrictions.group" } }
  all_restrictions(id, kind):
    get: /rest/api/content/{{ id }}/restriction/byOperation/read
    query: { expand: "restrictions.{{ kind }}", limit: 200 }
    items: answer.restrictions[kind].results
    paging: { offset: start }

  cloud_spaces():
    { get: /api/v2/spaces, query: { keys: "{{ settings.spaces | join(',') }}", status: current, limit: 250 }, items: answer.results }
  cloud_permissions(id): { get: "/api/v2/spaces/{{ id }}/permissions", query: { limit: 250 }, items: answer.results, missing: [404] }
  cloud_users(id): { get: /rest/api/user/bulk, query: { accountId: "{{ id }}" }, items: answer.results, missing: [400] }
  cloud_groups(access): { get: /rest/api/group, query: { accessType: "{{ access }}", limit: 200 }, items: answer.results }
  cloud_members(id):
    get: /rest/api/group/{{ id }}/membersByGroupId
    query: { expand: operations, limit: 200 }
    items: answer.results
    paging: { offset: start }
    missing: [404]

  # Cloud has retired these, or never had them.
  server_spaces():
    { get: /rest/api/space, query: { spaceKey: "{{ settings.spaces }}", status: current, limit: 100 }, items: answer.results, missing: [404] }
  server_pages(type, expand, limit):
    get: /rest/api/content
    query: { spaceKey: "{{ settings.spaces }}", type: "{{ type }}", expand: "{{ expand }}", limit: "{{ limit }}" }
    items: answer.results
  server_children(id, type, expand):
    get: /rest/api/content/{{ id }}/child/{{ type }}
    query: { depth: "{{ 'all' if type == 'comment' else none }}", expand: "{{ expand }}", limit: 50 }
    items: answer.results
  # An account that does not administer the space gets a 500.
  server_permissions(key): { get: "/rest/api/space/{{ key }}/permissions", items: answer, paging: { last: "true" }, missing: [403, 404, 500] }
  server_members(name):
    get: /rest/api/group/{{ name }}/member
    query: { expand: status, limit: 200 }
    items: answer.results
    paging: { offset: start }
    missing: [404]
  server_users(key): { get: /rest/api/search, query: { cql: "type = user and user.userkey = {{ key | tojson }}" }, items: answer.results, missing: [400] }
  server_profile(name): { get: "/rest/mobile/1.0/profile/{{ name }}", missing: [404] }

functions:
  cloud(): "{{ 'accountId' in (me() or {}) }}"
  spaces(): "{{ cloud_spaces() if cloud() else server_spaces() }}"
  check_spaces(): >-
    {{ fail("unknown-space") if spaces() | length < settings.spaces | unique | length else spaces() or fail("no-spaces") }}
  in_spaces(): "{% if settings.spaces %} and space in ({{ settings.spaces | map('tojson') | join(', ') }}){% endif %}"
  # Data Center's plain listing stays whole while its search index is rebuilt, but takes only one space.
  pages(type, expand, limit): >-
    {{ search("type = " ~ type ~ in_spaces() ~ " order by created", expand, limit) if cloud() or settings.spaces[1:]
       else server_pages(type, expand, limit) }}
  # The stored body, because the rendered one includes other pages, which a reader may not be allowed to see.
  fields(): body.storage,version,history,space,ancestors,metadata.labels,children.comment,children.attachment
  # A comment or an attachment does not change its page's date, so here it stands for its page.
  changed_ids(type):
    for: [hit in (cloud_news() if cloud() else server_news()), "item in [hit.content, hit.content.container]"]
    if: item.type == type
    value: "{{ item.id }}"
  # The listing tells whether a page has any, but cuts them short and leaves out replies.
  children(page, type, expand): >-
    {{ [] if page.children[type].results == []
       else search("container = " ~ page.id ~ " and type = " ~ type ~ " order by created", expand, 50) if cloud()
       else server_children(page.id, type, expand) }}
  comments(page): "{{ children(page, 'comment', 'body.storage,version,history') | list }}"
  files(page): "{{ children(page, 'attachment', 'version') | list }}"
  author(item): "{{ item.history.createdBy or item.version.by }}"
  # Rewrites Confluence's own tags, so that code, mentions, dates and links' titles are text, and macros' settings are not.
  words(body): >-
    {% filter html %}
    {%- for part in body.storage.value | matches('(?s)<!\\[CDATA\\[.*?]]>|<(?:/?ac:|ri:|time )[^>]*>[^<]*|<?[^<]*') %}
    {%- set tag, rest = part | split(">", 1) if ">" in part else [part, ""] %}
    {%- if part is startingwith "<![CDATA[" %}{{ part[9:-3] | escape }}
    {%- elif tag is startingwith "<ri:user" %}{{ mentioned(tag) | join | escape }}{{ rest }}
    {%- elif tag[:4] in ["<ri:", "<tim"] %}{{ tag | matches('(?:title|filename|datetime)="([^"]*)') | join }}{{ rest }}
    {%- elif tag in ["<ac:plain-text-body", "</ac:plain-text-body"] %}{{ tag | replace("ac:plain-text-body", "pre") }}>
    {%- elif tag in ["<ac:task", "</ac:task-list", "<ac:rich-text-body", "</ac:rich-text-body"] %}<br>{{ rest }}
    {%- elif tag is endingwith "link-body" or tag in ['<ac:parameter ac:name="title"', '<ac:parameter ac:name="key"', "<ac:task-status", "</ac:image"] %} {{ rest ~ " " }}
    {%- elif tag | split | first not in ["<ac:parameter", "<ac:adf-attribute", "<ac:placeholder", "<ac:task-id", "<ac:task-uuid"] %}{{ part }}
    {%- endif %}{% endfor %}{% endfilter %}
  # These lookups give a list, so an account that is gone does not fail the page that mentions it.
  mentioned(tag):
    for:
      - id in tag | matches(('account-id' if cloud() else 'userkey') ~ '="([^"]+)')
      - found in (cloud_users(id) if cloud() else server_users(id))
    value: "@{{ (found.user or found).displayName }}"

  # A page and its ancestors, each with its audience. That names the parent, so a page that has moved is hidden until
  # it is read again.
  path(page):
    for: ["chain in [page.ancestors + [page]]", n in range(chain | length)]
    value:
      item: "{{ chain[n] }}"
      audience: "page:{{ chain[n].id }}:under:{{ chain[n - 1].id if n else 'space:' ~ page.space.id }}"
  readable(type): "{{ pages(type, 'space,ancestors,restrictions.read.restrictions.user,restrictions.read.restrictions.group', 100) }}"
  restricted_to(item, kind):
    for:
      - list in [(item.restrictions if "restrictions" in item else restrictions(item.id)).read.restrictions[kind]]
      - entry in (list.results if list.results | length < list.limit else all_restrictions(item.id, kind))
    value: "{{ entry }}"
  viewers(space, type):
    for:
      - grant in permissions(space)
      - viewer in [grant.principal if cloud() else grant.subject]
    if: viewer.type == type and grant.operation.targetType == "space" and grant.operation["key" if cloud() else "operationKey"] == "read"
    value: "{{ viewer['id' if cloud() else 'name' if type == 'group' else 'userKey'] }}"
  # Cloud can grant a space to "all users" or "all admins", who are the groups that give that access to the site.
  class_groups(space):
    for:
      - class in viewers(space, "access-class")
      - 'access in {"ALL_LICENSED_USERS": ["user", "admin"], "ALL_PRODUCT_ADMINS": ["admin"]}[class] | default([])'
      - group in cloud_groups(access)
    value: "{{ group.id }}"
  groups(space): "{{ viewers(space, 'group') + class_groups(space) }}"
  permissions(space): >-
    {{ [] if space.key in settings.openSpaces else cloud_permissions(space.id) if cloud() else server_permissions(space.key) }}
  members(group): "{{ cloud_members(group) if cloud() else server_members(group) }}"
  # A deactivated or unlicensed account stays in its groups.
  active(user): >-
    {{ user and user.accountStatus | default("active") == "active" and user.status | default("current") == "current"
       and ("operations" not in user or "use" in (user.operations or []) | map(attribute="operation")) }}
  # A guest has only the one space that names them, whatever their groups may view.
  guest(user): "{{ user.isGuest | default(false) or user.isExternalCollaborator | default(false) }}"
  account(user): "{{ user.accountId | default(user.userKey | default('')) }}"
  # Only Cloud verifies addresses.
  address(user): >-
    {{ user.email | default("") if "accountId" in user else "" if not settings.trustAddresses
       else user.email | default("") or (server_profile(user.username) or {}).email | default("") }}

partitions: { for: 'type in ["page", "blogpost"]', id: "{{ type }}" }

documents:
  for:
    - listed in (changed_ids(type) | unique | batch(50) if since else check_spaces() and pages(type, fields(), 50))
    - page in (search("id in (" ~ listed | join(", ") ~ ")", fields(), 50) if since else [listed])
  if: page.space.status != "archived"
  id: "{{ page.id }}"
  version: "{% for item in [page] + comments(page) + files(page) %}{{ item.id }}.{{ item.version.number }} {% endfor %}"
  scope:
    - spaces
    - "{{ page.space.key }}"
    - "{{ 'pages' if type == 'page' else 'blog' }}"
    - "{{ (page.ancestors + [page]) | map(attribute='title') | list }}"
  labels: "{{ page.metadata.labels.results | rejectattr('prefix', 'eq', 'my') | map(attribute='name') | list }}"
  audiences: ["space:{{ page.space.id }}", "{{ path(page) | map(attribute='audience') | list }}"]
  title: "{{ page.title }}"
  text: |
    {{ words(page.body) }}
    {% for comment in comments(page) %}

    {{ author(comment).displayName }}: {{ words(comment.body) }}
    {% endfor %}
  url: "{{ page._links.self | split('/rest/api/') | first }}{{ page._links.webui }}"
  created: "{{ page.history.createdDate }}"
  updated: "{{ page.version.when }}"
  metadata: { space: "{{ page.space.name }}", type: "{{ type }}" }
  people:
    for: ["item in [page] + comments(page)", "person in [author(item), item.version.by]"]
    name: "{{ person.displayName }}"
    address: "{{ person.email }}"
  attachments:
    for: file in files(page)
    name: "{{ file.title }}"
    type: "{{ file.extensions.mediaType }}"
    size: "{{ file.extensions.fileSize }}"
    # Cloud refuses tokens at the download link.
    get: >-
      {{ "/rest/api/content/" ~ page.id ~ "/child/attachment/" ~ file.id ~ "/download" if cloud() else file._links.download }}

audiences:
  - for: space in spaces()
    id: "space:{{ space.id }}"
    members:
      - { if: space.key in settings.openSpaces or (not permissions(space) and fail("members")), everyone: true }
      - { for: group in groups(space), audience: "group:{{ group }}" }
      - for: ["id in viewers(space, 'user')", "person in [user_by_id(id)]"]
        if: active(person)
        address: &address "{{ address(person) }}"
        account: &account "{{ account(person) }}"
  - for: [space in spaces(), group in groups(space)]
    id: "group:{{ group }}"
    members: { for: person in members(group), if: active(person) and not guest(person), address: *address, account: *account }
  - for: [page in readable("page"), step in path(page)]
    # Other pages have their own turn, but folders and drafts are not listed.
    if: step.item.id == page.id or step.item.type != "page" or step.item.status != "current"
    id: "{{ step.audience }}"
    members: &readers
      - { if: "not restricted_to(step.item, 'user') and not restricted_to(step.item, 'group')", everyone: true }
      - { for: "person in restricted_to(step.item, 'user')", if: active(person), address: *address, account: *account }
      - for: ["group in restricted_to(step.item, 'group')", "person in members(group.id if cloud() else group.name)"]
        if: active(person)
        address: *address
        account: *account
  - for: [page in readable("blogpost"), step in path(page)]
    id: "{{ step.audience }}"
    members: *readers
