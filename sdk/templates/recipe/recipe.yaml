# yaml-language-server: $schema=recipe.schema.json
name: my-connector
description: Tickets of the tracker, one document each, with their comments. Scopes are projects/<project>.

# The host attaches the token. The recipe never sees it.
auth: { scheme: bearer, env: MY_CONNECTOR_TOKEN }

# These, below the setting `baseUrl`, are all that it may request.
requests:
  tickets():
    get: /tickets.json
    query: { since: "{{ since }}" }
    items: answer.tickets
    paging: { cursor: answer.next, param: page }
  comments(ticket):
    get: /tickets/{{ ticket.id }}/comments.json
    items: answer.comments

documents:
  for: ticket in tickets()
  id: "{{ ticket.id }}"
  version: "{{ ticket.updated }}"
  scope: [projects, "{{ ticket.project }}"]
  # The rest is worked out only for tickets that have changed.
  title: "{{ ticket.title }}"
  updated: "{{ ticket.updated }}"
  people: { name: "{{ ticket.author }}" }
  text: |
    {{ ticket.body }}
    {% for comment in comments(ticket) %}

    {{ comment.author }}: {{ comment.body }}
    {% endfor %}
