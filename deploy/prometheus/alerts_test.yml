# promtool test rules alerts_test.yml
rule_files: [alerts.yml]
tests:
  - name: every alert fires
    interval: 1m
    input_series:
      - { series: 'up{job="atajo",instance="a"}', values: 0x70 }
      - { series: 'atajo_core_raft_quorum{job="atajo",instance="a"}', values: 0x70 }
      - { series: 'atajo_core_raft_members{job="atajo",instance="a",state="unreachable"}', values: 1x70 }
      - { series: 'atajo_core_diverged_nodes{job="atajo",instance="a"}', values: 1x70 }
      - { series: 'atajo_core_backup_age_seconds{job="atajo",instance="a"}', values: 0+60x70 }
      - { series: 'atajo_core_damaged{instance="a"}', values: 1x70 }
      - { series: 'atajo_core_link_store_failing{instance="a"}', values: 1x70 }
      - { series: 'atajo_core_api_answers_total{instance="a",status="200"}', values: 0+100x70 }
      - { series: 'atajo_core_api_answers_total{instance="a",status="503"}', values: 0+2x70 }
      - { series: 'atajo_core_api_answer_seconds_bucket{instance="a",le="1"}', values: 0+80x70 }
      - { series: 'atajo_core_api_answer_seconds_bucket{instance="a",le="5"}', values: 0+100x70 }
      - { series: 'atajo_core_api_answer_seconds_bucket{instance="a",le="+Inf"}', values: 0+100x70 }
      - { series: 'atajo_core_erased_links_in_files{instance="a"}', values: 1x70 }
      - { series: 'atajo_core_creates_total{instance="a",outcome="failed"}', values: 0+1x70 }
      - { series: 'atajo_core_edges{job="atajo",instance="a",state="held"}', values: 1x70 }
      - { series: 'atajo_core_certificate_expiry_timestamp_seconds{instance="a"}', values: 86400x70 }
      - { series: 'atajo_edge_certificate_expiry_timestamp_seconds{instance="a"}', values: 86400x70 }
      - { series: 'atajo_edge_feed_silence_seconds{instance="a"}', values: 0+60x70 }
      - { series: 'atajo_edge_feed_lag_changes{instance="a"}', values: 20000x70 }
      - { series: 'atajo_edge_answers_total{instance="a",status="302"}', values: 0+100x70 }
      - { series: 'atajo_edge_answers_total{instance="a",status="503"}', values: 0+2x70 }
      - { series: 'atajo_edge_redirect_seconds_bucket{instance="a",le="0.01"}', values: 0+90x70 }
      - { series: 'atajo_edge_redirect_seconds_bucket{instance="a",le="0.1"}', values: 0+100x70 }
      - { series: 'atajo_edge_redirect_seconds_bucket{instance="a",le="+Inf"}', values: 0+100x70 }
      - { series: 'atajo_edge_refused_connections_total{instance="a"}', values: 0+1x70 }
      - { series: 'atajo_edge_clicks_dropped_total{instance="a",place="queue"}', values: 0+1x70 }
      - { series: 'atajo_edge_clicks_total{instance="a"}', values: 0+100x70 }
      - { series: 'atajo_edge_clicks_waiting{instance="a",place="core"}', values: 0+100x70 }
      - { series: 'atajo_dns_edges{instance="a",region="eu",health="healthy"}', values: 0x70 }
      - { series: 'atajo_dns_edges{instance="a",region="eu",health="failing"}', values: 1x70 }
      - { series: 'atajo_dns_core_silence_seconds{instance="a"}', values: 0+60x70 }
      - { series: 'atajo_disk_bytes{instance="a",room="free"}', values: 9x70 }
      - { series: 'atajo_disk_bytes{instance="a",room="total"}', values: 100x70 }
    promql_expr_test:
      - expr: count(count by (alertname) (ALERTS{alertstate="firing"}))
        eval_time: 65m
        exp_samples: [{ value: 24 }]

  - name: none fires in a busy cluster with one edge restarting and one region drained
    interval: 1m
    input_series:
      - { series: 'up{job="atajo",instance="a"}', values: 1x63 0 1x6 }
      - { series: 'atajo_core_raft_quorum{job="atajo",instance="a"}', values: 1x70 }
      - { series: 'atajo_core_creates_total{instance="a",outcome="refused"}', values: 0+1x70 }
      - { series: 'atajo_core_api_answers_total{instance="a",status="404"}', values: 0+100x70 }
      - { series: 'atajo_core_edges{job="atajo",instance="a",state="stopped"}', values: 1x70 }
      - { series: 'atajo_edge_certificate_expiry_timestamp_seconds{instance="a"}', values: 2592000x70 }
      - { series: 'atajo_edge_feed_silence_seconds{instance="a"}', values: 1x70 }
      - { series: 'atajo_edge_answers_total{instance="a",status="302"}', values: 0+1000x70 }
      - { series: 'atajo_edge_answers_total{instance="a",status="503"}', values: 0+1x70 }
      - { series: 'atajo_edge_clicks_total{instance="a"}', values: 0+100000x70 }
      - { series: 'atajo_edge_clicks_waiting{instance="a",place="core"}', values: 5000x70 }
      - { series: 'atajo_edge_clicks_waiting{instance="a",place="archive"}', values: 6000000x70 }
      - { series: 'atajo_dns_edges{instance="a",region="eu",health="healthy"}', values: 0x70 }
      - { series: 'atajo_dns_edges{instance="a",region="eu",health="withdrawn"}', values: 1x70 }
      - { series: 'atajo_dns_edges{instance="a",region="eu",health="failing"}', values: 0x70 }
      - { series: 'atajo_disk_bytes{instance="a",room="free"}', values: 11x70 }
      - { series: 'atajo_disk_bytes{instance="a",room="total"}', values: 100x70 }
    promql_expr_test:
      - expr: ALERTS{alertstate="firing"}
        eval_time: 65m
        exp_samples: []

  - name: a core that is all gone is critical
    interval: 1m
    promql_expr_test:
      - expr: count(ALERTS{alertstate="firing",severity="critical"})
        eval_time: 5m
        exp_samples: [{ value: 1 }]
