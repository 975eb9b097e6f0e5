# Two hosts on one OpenSearch node, to try it out. See docs/guide/scaling.md.
services:
  opensearch:
    image: opensearchproject/opensearch:3.5.0
    environment:
      discovery.type: single-node
      OPENSEARCH_JAVA_OPTS: -Xms2g -Xmx2g
      # No port of it is published. A cluster that other machines reach needs TLS and a login.
      DISABLE_SECURITY_PLUGIN: "true"
      DISABLE_INSTALL_DEMO_CONFIG: "true"
    volumes:
      - indices:/usr/share/opensearch/data
    healthcheck:
      test: curl --fail --silent localhost:9200/_cluster/health
      interval: 5s
      retries: 30

  host:
    build: ../..
    command: --config /etc/autorag/config.json serve --listen 0.0.0.0:7870
    environment:
      TEAM_TOKEN: ${TEAM_TOKEN:?set it to a long random string}
    volumes:
      - ./config.json:/etc/autorag/config.json:ro
      - ../quickstart:/srv/sources:ro
    ports:
      - 127.0.0.1:7870-7871:7870
    depends_on:
      opensearch: { condition: service_healthy }
    deploy:
      replicas: 2

volumes:
  indices:
