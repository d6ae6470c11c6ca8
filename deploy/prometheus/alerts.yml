groups:
  - name: atajo
    rules:
      - alert: AtajoNodeDown
        expr: up{job="atajo"} == 0
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} does not answer Prometheus."
          description: "Start it, or open its --metrics-listen."

      - alert: AtajoNoQuorum
        expr: max by (job) (atajo_core_raft_quorum) == 0 or absent(atajo_core_raft_quorum)
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "The core has no quorum, so nothing can be written. Edges go on answering."
          description: "Start the core nodes that are down."

      - alert: AtajoCoreNodeUnreachable
        expr: max by (job) (atajo_core_raft_members{state="unreachable"}) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "A core node is out of reach of another."
          description: "atajo doctor names it."

      - alert: AtajoStateDiverged
        expr: max by (job) (atajo_core_diverged_nodes) > 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "Core nodes disagree about the links."
          description: "atajo doctor names the node, and says what to do."

      - alert: AtajoErasureLate
        expr: atajo_core_erased_links_in_files > 0
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} still has erased links in its files."
          description: "Read its log."

      - alert: AtajoCoreDamaged
        expr: atajo_core_damaged > 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} has a damaged file."
          description: "atajo doctor names it, and docs/data.md has the repair."

      - alert: AtajoBackupBehind
        expr: min by (job) (atajo_core_backup_age_seconds) > 60 or max by (job) (atajo_core_backup_failing) > 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "The backup is behind, or has failed its verification."
          description: "atajo doctor says why."

      - alert: AtajoLinkStoreBehind
        expr: atajo_core_link_store_failing > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} cannot update the link store, which may keep erased links."
          description: "Read its log."

      - alert: AtajoAPIErrors
        expr: sum without (status) (rate(atajo_core_api_answers_total{status=~"5.."}[5m])) > 0.01 * sum without (status) (rate(atajo_core_api_answers_total[5m]))
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} fails more than 1% of requests to the API and the dashboard."
          description: "Read its log."

      - alert: AtajoAPISlow
        expr: histogram_quantile(0.9, rate(atajo_core_api_answer_seconds_bucket[5m])) > 1
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} takes more than a second for 10% of requests to the API and the dashboard."
          description: "Check its disk, and its way to the other core nodes."

      - alert: AtajoCreatesFail
        expr: increase(atajo_core_creates_total{outcome="failed"}[5m]) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} fails to make links."
          description: "Read its log."

      - alert: AtajoEdgeNeedsAnAdmin
        expr: max by (job, state) (atajo_core_edges{state=~"held|diverged|foreign"}) > 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "An edge is {{ $labels.state }}, and gets no changes."
          description: "atajo doctor says what to do."

      - alert: AtajoEdgeCutOff
        expr: atajo_edge_feed_silence_seconds > 60
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} answers without new links and takedowns."
          description: "Open its way to the core; its log says what fails."

      - alert: AtajoEdgeLags
        expr: atajo_edge_feed_lag_changes > 10000
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} is far behind the core."
          description: "Check its disk and its network."

      - alert: AtajoEdgeErrors
        expr: sum without (status) (rate(atajo_edge_answers_total{status=~"5.."}[5m])) > 0.01 * sum without (status) (rate(atajo_edge_answers_total[5m]))
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} fails more than 1% of visits."
          description: "Read its log."

      - alert: AtajoRedirectsSlow
        expr: histogram_quantile(0.99, rate(atajo_edge_redirect_seconds_bucket[5m])) > 0.01
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} takes more than 10 ms for 1% of redirects."
          description: "Give it more processors or memory."

      - alert: AtajoEdgeFull
        expr: increase(atajo_edge_refused_connections_total[5m]) > 0
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} has turned connections away."
          description: "Add an edge."

      - alert: AtajoClicksDropped
        expr: increase(atajo_edge_clicks_dropped_total[10m]) > 0
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} has lost clicks ({{ $labels.place }})."
          description: "For the queue, add processors. For a spool, read the log."

      - alert: AtajoClicksStuck
        expr: min_over_time(atajo_edge_clicks_waiting{place!="archive"}[15m]) > ignoring (place) group_left () (1000 + increase(atajo_edge_clicks_total[5m]))
        labels: { severity: warning }
        annotations:
          summary: "Clicks of {{ $labels.instance }} do not reach {{ $labels.place }}."
          description: "Its log says why."

      - alert: AtajoRegionDown
        expr: sum without (health) (atajo_dns_edges{health="failing"}) > 0 and sum without (health) (atajo_dns_edges{health="healthy"}) == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "Region {{ $labels.region }} has no healthy edge, as {{ $labels.instance }} sees it."
          description: "atajo cluster explain says why."

      - alert: AtajoResponderCutOff
        expr: atajo_dns_core_silence_seconds > 60
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} hears of no new edges or domains."
          description: "Open its way to the core."

      - alert: AtajoCertificateEnds
        expr: atajo_edge_certificate_expiry_timestamp_seconds - time() < 7 * 86400
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: "A certificate of {{ $labels.instance }} ends within a week."
          description: "With ACME, read the leader's log. Else replace the files."

      - alert: AtajoAPICertificateEnds
        expr: atajo_core_certificate_expiry_timestamp_seconds - time() < 7 * 86400
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: "The certificate of the admin API or the dashboard at {{ $labels.instance }} ends within a week."
          description: "Replace the files. With ACME, the leader's log says why there is no new one."

      - alert: AtajoDiskLow
        expr: atajo_disk_bytes{room="free"} < ignoring (room) 0.1 * atajo_disk_bytes{room="total"}
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} has less than a tenth of its disk free."
          description: "Free some, or enlarge it."
