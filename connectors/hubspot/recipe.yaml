name: hubspot
description: >-
  HubSpot's contacts, companies, deals, tickets and notes, one document each. Labels are the kind of record, such as
  deal, and its lifecycle stage. Notes name the records that they are about.
tags: [hubspot, crm, pii]
settings:
  objects:
    type: array
    items: { enum: [contacts, companies, deals, tickets, notes] }
    minItems: 1
    default: [contacts, companies, deals, tickets, notes]
    description: The kinds of record to index.
  properties:
    type: array
    items: { type: string, pattern: '^\w+$' }
    default: []
    description: The internal names of further properties to index, such as your own.
auth: { scheme: bearer, env: HUBSPOT_TOKEN }
http: { base: "https://api.hubapi.com", requestsPerSecond: 5 }
setup:
  - label: Through HubSpot's API
    help: >-
      Make a private app with the scopes crm.objects.contacts.read, crm.objects.companies.read, crm.objects.deals.read,
      crm.objects.owners.read and tickets, and give its access token.
    optional: [objects]
    links: [{ matches: '(?:https://)?app(?:-\w+)?\.hubspot\.com(?:/.*)?', set: {}, name: hubspot }]

requests:
  records(type):
    get: /crm/v3/objects/{{ type }}
    query:
      limit: 100
      properties: "{{ properties(kinds()[type]) | join(',') }}"
      associations: "{{ linked() | join(',') if type == 'notes' else none }}"
    items: answer.results
    paging: { cursor: answer.paging.next.after, param: after }
  # A search ends at 10,000 results, so each page is a new search, for the ids after the last page's.
  changed(type):
    post: /crm/v3/objects/{{ type }}/search
    body:
      filterGroups: "{{ filters(type, '0') }}"
      sorts: [{ propertyName: hs_object_id, direction: ASCENDING }]
      properties: "{{ properties(kinds()[type]) }}"
      limit: 200
    items: answer.results
    paging: { cursor: "filters(type, items[-1].id) if answer.paging", param: filterGroups }
  note(id): { get: "/crm/v3/objects/notes/{{ id }}", query: { associations: "{{ linked() | join(',') }}" } }
  other(type, id): { get: "/crm/v3/objects/{{ type }}/{{ id }}" }
  all_owners():
    get: /crm/v3/owners
    query: { limit: 100 }
    items: answer.results
    paging: { cursor: answer.paging.next.after, param: after }
  pipelines(type): { get: "/crm/v3/pipelines/{{ type }}", items: answer.results }

functions:
  # For each kind: its name, and the properties of its title, of its text, and of its pipeline and stage.
  kinds():
    contacts:
      name: contact
      title: [firstname, lastname]
      facts: [email, phone, mobilephone, jobtitle, company, website, city, state, country, lifecyclestage, hs_lead_status]
    companies:
      name: company
      title: [name]
      facts: [domain, phone, industry, numberofemployees, annualrevenue, city, state, country, lifecyclestage, description]
    deals:
      name: deal
      title: [dealname]
      facts: [amount, deal_currency_code, closedate, dealtype, closed_won_reason, closed_lost_reason, description]
      stage: [pipeline, dealstage]
    tickets:
      name: ticket
      title: [subject]
      facts: [hs_ticket_priority, hs_ticket_category, content]
      stage: [hs_pipeline, hs_pipeline_stage]
    notes: { name: note, title: [], facts: [] }
  properties(kind): >-
    {{ kind.title + kind.facts + (kind.stage or []) + settings.properties
    + (['hs_note_body', 'hs_timestamp'] if kind.name == 'note' else []) + ['hubspot_owner_id'] }}
  filters(type, after):
    - filters:
        - propertyName: "{{ 'lastmodifieddate' if type == 'contacts' else 'hs_lastmodifieddate' }}"
          operator: GTE
          value: "{{ since | seconds }}000"
        - { propertyName: hs_object_id, operator: GT, value: "{{ after }}" }
  linked(): "{{ settings.objects | reject('eq', 'notes') | list }}"
  values(names, record): { for: name in names, if: "record.properties[name]", value: "{{ record.properties[name] }}" }
  title(type, record): "{{ values(kinds()[type].title, record) | join(' ') or values(['email', 'domain'], record) | join }}"
  # A search gives no associations.
  links(record): "{{ record.associations or note(record.id).associations if linked() }}"
  subjects(record):
    for: [type in linked(), "id in (links(record)[type].results or []) | map(attribute='id') | unique"]
    value: "{{ title(type, other(type, id)) }}"
  # The id of a stage that an account has added is only a number, and a stage can be renamed.
  stage(type, within, id): >-
    {{ (within and (((pipelines(type) | selectattr('id', 'eq', within) | first).stages or [])
    | selectattr('id', 'eq', id) | first).label) or id }}
  owners(record): >-
    {{ all_owners() | selectattr('id', 'eq', record.properties.hubspot_owner_id) | list
    if record.properties.hubspot_owner_id else [] }}

partitions: { for: type in kinds() | list, if: type in settings.objects, id: "{{ type }}" }

documents:
  for: record in (changed(type) if since else records(type))
  id: "{{ type }}/{{ record.id }}"
  # With its links, so that a note loses the name of a contact who has been deleted.
  version: ["{{ record.updatedAt }}", "{{ links(record) if type == 'notes' }}"]
  scope: ["{{ type }}"]
  labels: ["{{ kinds()[type].name }}", "{{ record.properties.lifecyclestage }}"]
  title: >-
    {% if type == 'notes' %}Note{{ ' on ' if subjects(record) }}{{ subjects(record) | join(', ') }}
    {%- else %}{{ title(type, record) or kinds()[type].name ~ ' ' ~ record.id }}{% endif %}
  text: |
    {{ record.properties.hs_note_body | html if type == 'notes' else title(type, record) }}

    {% for name in kinds()[type].facts + settings.properties if record.properties[name] %}
    {{ name | replace('hs_', '') | replace('_', ' ') }}: {{ record.properties[name] }}
    {% endfor %}
    {% set names = kinds()[type].stage %}
    {% if names and record.properties[names[1]] %}
    stage: {{ stage(type, record.properties[names[0]], record.properties[names[1]]) }}
    {% endif %}
  url: "{{ record.url }}"
  created: "{{ record.properties.hs_timestamp or record.createdAt }}"
  updated: "{{ record.updatedAt }}"
  metadata: { kind: "{{ kinds()[type].name }}", recordId: "{{ record.id }}" }
  people:
    - { for: it in owners(record), if: type == 'notes', name: "{{ it.firstName }} {{ it.lastName }}", address: "{{ it.email }}" }
    - { for: it in owners(record), role: assignee, name: "{{ it.firstName }} {{ it.lastName }}", address: "{{ it.email }}" }
    - { if: type == 'contacts', role: to, name: "{{ title(type, record) }}", address: "{{ record.properties.email }}" }
