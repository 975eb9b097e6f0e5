name: teams
description: >-
  Microsoft Teams: one document for each thread of a channel and, with includeChats, for each day of a chat.
tags: [teams, chat, pii]
schedule: "@daily" # Microsoft's terms let an app poll Teams once a day.
reconcileHours: 20
settings:
  exclude:
    type: array
    items: { type: string }
    default: []
    description: Teams, channels or chats to leave out, by name or id.
  includeChats: { type: boolean, default: false, description: Whether the account's private chats are indexed. }
  sharePointUrl:
    type: string
    description: Your SharePoint, such as https://contoso.sharepoint.com, to index the text of the channels' files.
auth:
  scheme: oauth
  env: TEAMS_ACCESS_TOKEN
  oauth:
    authUrl: https://login.microsoftonline.com/organizations/oauth2/v2.0/authorize
    tokenUrl: https://login.microsoftonline.com/organizations/oauth2/v2.0/token
    redirectUri: http://localhost
    scopes: [offline_access, User.Read, Team.ReadBasic.All, Channel.ReadBasic.All, ChannelMessage.Read.All,
             ChannelMember.Read.All, Chat.Read, Files.Read.All]
setup:
  - label: Microsoft Teams, with your own Entra application
    help: >-
      Register an application in the Microsoft Entra admin center, and have an administrator consent to its
      permissions. connectors/teams/README.md has the steps.
    optional: [sharePointUrl]
    links: [{ matches: 'ms-?teams|microsoft-?teams|https://teams\.(?:microsoft\.com|cloud\.microsoft)(?:/\S*)?' }]
http:
  base: https://graph.microsoft.com/v1.0
  headers: { Prefer: include-unknown-enum-members } # Without it, shared channels have no type.
  paging: { link: "answer['@odata.nextLink']" }
  requestsPerSecond: 4
  others: [{ config: sharePointUrl, wholeOrigin: true }] # Downloads redirect there, and need no token.
reasons:
  chats: the account's chats cannot be listed; check the permission Chat.Read, or set includeChats to false
  channels: a team's channels cannot be listed; check the permission Channel.ReadBasic.All, or set exclude

requests:
  me(): { get: /me }
  teams(): { get: /me/joinedTeams, items: answer.value }
  channels(team): { get: "/teams/{{ team.id }}/channels", items: answer.value, missing: [403, 404] }
  channelById(team, id): { get: "/teams/{{ team }}/channels/{{ id }}", missing: [404] }
  threads(place):
    get: /teams/{{ place.team.id }}/channels/{{ place.channel.id }}/messages
    query: { $top: 50, $expand: replies }
    items: recent(answer.value)
    # There is no filter by date, but the thread that changed last comes first.
    paging: { link: "answer['@odata.nextLink']", last: "answer.value and isOld(answer.value[-1])" }
  replies(place, root):
    get: /teams/{{ place.team.id }}/channels/{{ place.channel.id }}/messages/{{ root.id }}/replies
    query: { $top: 50 }
    items: answer.value
  members(team, channel): { get: "/teams/{{ team.id }}/channels/{{ channel.id }}/members", items: answer.value }
  allMembers(team, channel): { get: "/teams/{{ team.id }}/channels/{{ channel.id }}/allMembers", items: answer.value }
  folder(place): { get: "/teams/{{ place.team.id }}/channels/{{ place.channel.id }}/filesFolder" }
  children(parent):
    get: /drives/{{ parent.parentReference.driveId }}/items/{{ parent.id }}/children
    query: { $top: 999, $select: "id,name,eTag,size,file" }
    items: answer.value
  chats():
    get: /me/chats
    query: { $top: 50, $expand: lastMessagePreview }
    items: answer.value
    missing: [403, 404]
  anyChat(): { get: /me/chats, query: { $top: 1 }, missing: [403, 404] }
  chatMembers(chat): { get: "/chats/{{ chat.id }}/members", items: answer.value }
  days(chat):
    get: /chats/{{ chat.id }}/messages
    query:
      $top: 50
      $orderby: "{{ 'lastModifiedDateTime' if since else 'createdDateTime' }} desc"
      $filter: "{% if since %}lastModifiedDateTime gt {{ since }}{% endif %}"
    items: byDay(answer.value)
  wholeDay(chat, date):
    get: /chats/{{ chat.id }}/messages
    query:
      $top: 50
      $orderby: createdDateTime desc
      $filter: "createdDateTime lt {{ ((date ~ 'T00:00:00Z') | seconds + 86400) | date('%Y-%m-%dT%H:%M:%SZ') }}"
    items: answer.value
    paging: { link: "answer['@odata.nextLink']", last: "items and items[-1].createdDateTime < date" }

functions:
  # Every team has a channel. One that shows none becomes a place that fails, and so does not stop the others.
  channelPlaces():
    for: [team in teams(), "channel in channels(team) or [{'id': '', 'displayName': ''}]"]
    value:
      id: "{{ team.id }}/{{ channel.id }}"
      names: "{{ [team.id, team.displayName, channel.id, channel.displayName] }}"
      team: "{{ team }}"
      channel: "{{ channel }}"
  # A refusal looks like an empty list, so a second request tells them apart.
  allChats(): "{{ chats() or ([] if anyChat() and not anyChat().value else fail('chats')) }}"
  chatPlaces():
    for: chat in (allChats() if settings.includeChats else [])
    value: { id: "{{ chat.id }}", names: "{{ [chat.id, chat.topic] }}", chat: "{{ chat }}" }
  erased(team, id): "{{ not id or not channelById(team, id) }}"
  isOld(root): >-
    {{ since and ([root] + root.replies) | map(attribute='lastModifiedDateTime') | max | seconds < since | seconds }}
  recent(roots): { for: root in roots, if: not isOld(root), value: "{{ root }}" }
  thread(place, root): >-
    {{ visible([root] + (replies(place, root) if 'replies@odata.nextLink' in root else root.replies)) }}
  # A page holds a whole day only if it also has messages from before and after it.
  byDay(page):
    for: date in page | map(attribute='createdDateTime') | map('date', '%Y-%m-%d') | unique
    value:
      date: "{{ date }}"
      messages: "{{ onDay(page, date) }}"
      whole: "{{ not since and page[-1].createdDateTime < date and page[0].createdDateTime[:10] > date }}"
  onDay(messages, date): "{{ messages | selectattr('createdDateTime', 'startingwith', date) | list }}"
  conversation(chat, day): "{{ visible(day.messages if day.whole else onDay(wholeDay(chat, day.date), day.date)) }}"
  chatName(chat): >-
    {{ chat.topic or chatMembers(chat) | map(attribute='displayName') | select | sort | join(', ') or chat.id }}
  visible(messages):
    for: message in messages | sort(attribute='id')
    if: >-
      message.messageType == 'message' and not message.deletedDateTime
      and 'block' not in (message.policyViolation or {}).dlpAction | default('') | lower
    value: "{{ message }}"
  author(message): "{{ message.from.user.displayName or message.from.application.displayName or 'Someone' }}"
  words(message): |
    {{ message.body.content | html if message.body.contentType == 'html' else message.body.content }}
    {% for file in message.attachments if file.name %}
    [{{ file.name }}]
    {% endfor %}
    {% for card in message.attachments if '.card.' in card.contentType %}
    {{ card.content | matches('"(?:title|text|value)":\\s*("(?:[^"\\\\]|\\\\.)*")') | map('fromjson') | join(' ') }}
    {% endfor %}
  transcript(messages): |
    {% for message in messages %}
    {{ author(message) }}: {{ words(message) | trim }}

    {% endfor %}
  # A message can link to any file, whoever may open it. So only those in the channel's own folder are read.
  files(place, messages):
    for:
      - message in (messages if settings.sharePointUrl else [])
      - link in message.attachments | selectattr('contentType', 'eq', 'reference')
      - file in children(folder(place))
    if: file.file and ('{' ~ link.id ~ '}') | lower in file.eTag | lower
    value: "{{ file }}"
  # Someone who is added to a chat sees its history only from a certain time. These are its members' times.
  starts(chat): "{{ memberStarts(chat) | unique | list }}"
  memberStarts(chat): { for: member in accounts(chat), value: "{{ millis(member.visibleHistoryStartDateTime) }}" }
  millis(time): "{{ time | date('%s%3f') | int }}" # A chat's first message can come within a second of its start.
  accounts(chat): # Not callers and anonymous guests.
    for: member in chatMembers(chat)
    if: member.userId | default(none) and member.visibleHistoryStartDateTime | default(none)
    value: "{{ member }}"
  start(chat, message): "{{ starts(chat) | select('lt', millis(message.createdDateTime)) | max | default('none') }}"
  # Another organisation can give its people any address.
  address(member, tenant): "{{ member.email | default('') if tenant and member.tenantId | default == tenant else '' }}"
  ownTenant(chat): "{{ (accounts(chat) | selectattr('userId', 'eq', me().id) | first).tenantId }}"

partitions:
  for: place in channelPlaces() + chatPlaces()
  if: not place.names | select | map('lower') | select('in', settings.exclude | map('lower') | list) | list
  id: "{{ place.id }}"
  name: "{{ place.chat.id or place.team.displayName ~ '/' ~ place.channel.displayName }}"
  version: "{{ place.chat.lastMessagePreview.id }}"
  gone: erased(id | split('/') | first, id | split('/') | last) if '/' in id else not settings.includeChats

documents:
  - for:
      - root in ([] if place.chat else threads(place) if place.channel.id else fail('channels'))
      - messages in [thread(place, root)]
    id: "{{ place.channel.id }}/{{ root.id }}"
    version: "{{ [root.etag, messages | map(attribute='etag') | list] }}"
    deleted: not messages
    scope:
      - "{{ 'channels' if place.channel.membershipType == 'standard' else 'private-channels' }}"
      - "{{ place.team.displayName }}"
      - "{{ place.channel.displayName }}"
    audiences: ["channel:{{ place.channel.id }}"]
    title: "{{ place.channel.displayName }}: {{ messages[0].subject or (words(messages[0]) | split | join(' '))[:80] }}"
    text: "{{ transcript(messages) }}"
    url: "{{ root.webUrl }}"
    created: "{{ root.createdDateTime }}"
    updated: "{{ messages | map(attribute='lastModifiedDateTime') | max }}"
    timeline: "{{ place.channel.id }}"
    metadata: { team: "{{ place.team.displayName }}", channel: "{{ place.channel.displayName }}" }
    people: [{ for: message in messages, name: "{{ author(message) }}" }]
    attachments:
      for: file in files(place, messages) | unique(attribute='id')
      name: "{{ file.name }}"
      type: "{{ file.file.mimeType }}"
      size: "{{ file.size }}"
      get: /drives/{{ folder(place).parentReference.driveId }}/items/{{ file.id }}/content
  - for: ["day in (days(place.chat) if place.chat else [])", "messages in [conversation(place.chat, day)]"]
    id: "{{ place.chat.id }}/{{ day.date }}"
    version: "{{ messages | map(attribute='etag') | list }}"
    deleted: not messages
    scope: [chats, "{{ chatName(place.chat) }}"]
    audiences: ["chat:{{ place.chat.id }}:from:{{ start(place.chat, (messages or day.messages)[0]) }}"]
    title: "{{ chatName(place.chat) }}: {{ day.date }}"
    text: "{{ transcript(messages) }}"
    url: "{{ place.chat.webUrl }}"
    created: "{{ messages[0].createdDateTime }}"
    updated: "{{ messages | map(attribute='lastModifiedDateTime') | max }}"
    timeline: "{{ place.chat.id }}"
    people: [{ for: message in messages, name: "{{ author(message) }}" }]

audiences:
  # All standard channels have their team's members, so one of them is asked.
  - for: [team in teams(), "channel in (channels(team) | selectattr('membershipType', 'eq', 'standard') | list)[:1]"]
    id: "team:{{ team.id }}"
    members:
      - for: member in members(team, channel)
        address: "{{ address(member, team.tenantId) }}"
        account: "{{ member.userId }}"
  - for: [team in teams(), channel in channels(team)]
    id: "channel:{{ channel.id }}"
    members:
      - { if: channel.membershipType == 'standard', audience: "team:{{ team.id }}" }
      - for: >-
          member in (members(team, channel) if channel.membershipType == 'private'
          else allMembers(team, channel) if channel.membershipType == 'shared' else [])
        address: "{{ address(member, team.tenantId) }}"
        account: "{{ member.userId }}"
  - for: [place in chatPlaces(), "tenant in [ownTenant(place.chat)]", time in starts(place.chat)]
    id: "chat:{{ place.chat.id }}:from:{{ time }}"
    members:
      - for: member in accounts(place.chat)
        if: millis(member.visibleHistoryStartDateTime) <= time
        address: "{{ address(member, tenant) }}"
        account: "{{ member.userId }}"
