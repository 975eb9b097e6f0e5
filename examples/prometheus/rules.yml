# Alerts for `autorag-host serve`, scraped at /metrics as the job `autorag` with the token of a profile that is
# granted the sources to watch. An operator's token could change the config.
groups:
  - name: autorag
    rules:
      - alert: AutoragDown
        expr: up{job="autorag"} == 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} does not answer, or its token has expired."

      # The condition of `status --check`. It also holds well before mirrored permissions lapse.
      - alert: AutoragSourceStale
        expr: autorag_datasource_stale == 1
        for: 30m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.skill }}/{{ $labels.instance_id }} is out of date. `autorag-host status` says why."

      - alert: AutoragSourceFailing
        expr: autorag_datasource_last_refresh_ok == 0
        for: 2h
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.skill }}/{{ $labels.instance_id }} keeps failing. `autorag-host status` says why."

      - alert: AutoragRequestsFailing
        expr: >
          sum by (instance) (rate(autorag_http_requests_total{status=~"5.."}[10m]))
            / sum by (instance) (rate(autorag_http_requests_total[10m])) > 0.05
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "Over 5% of the requests to {{ $labels.instance }} fail."
