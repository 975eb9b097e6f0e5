# promtool test rules rules.test.yml
rule_files: [rules.yml]
tests:
  - interval: 1m
    input_series:
      - { series: 'autorag_datasource_stale{skill="slack",instance_id="work"}', values: 0x9 1x200 }
      - { series: 'autorag_datasource_stale{skill="rss",instance_id="default"}', values: 1x5 0x204 }
      - { series: 'autorag_datasource_last_refresh_ok{skill="rss",instance_id="default"}', values: 0x60 1x149 }
      - { series: 'autorag_http_requests_total{instance="a",status="200"}', values: 0+50x200 }
      - { series: 'autorag_http_requests_total{instance="a",status="503"}', values: 0+10x200 }
    alert_rule_test:
      - { eval_time: 20m, alertname: AutoragSourceStale, exp_alerts: [] }
      - { eval_time: 3h, alertname: AutoragSourceFailing, exp_alerts: [] }
      - eval_time: 1h
        alertname: AutoragSourceStale
        exp_alerts:
          - exp_labels: { severity: critical, skill: slack, instance_id: work }
            exp_annotations: { summary: "slack/work is out of date. `autorag-host status` says why." }
      - eval_time: 1h
        alertname: AutoragRequestsFailing
        exp_alerts:
          - exp_labels: { severity: warning, instance: a }
            exp_annotations: { summary: Over 5% of the requests to a fail. }
