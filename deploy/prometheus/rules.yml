# Every server reports the database's totals, so these take the max across servers, never the sum.
groups:
  - name: ragcaliper
    rules:
      - record: segment:ragcaliper_score_sum:increase1h
        expr: max by (metric, segment, ruler) (increase(ragcaliper_score_sum[1h]))
      - record: segment:ragcaliper_score_count:increase1h
        expr: max by (metric, segment, ruler) (increase(ragcaliper_score_count[1h]))

      - alert: RagcaliperDown
        expr: up{job="ragcaliper"} == 0 or absent(up{job="ragcaliper"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The server or its database is down, so ragcaliper's own alerts may not be sent.

      - alert: RagcaliperFaithfulnessLow
        expr: |
          segment:ragcaliper_score_sum:increase1h{metric="faithfulness"}
            / (segment:ragcaliper_score_count:increase1h >= 30) < 0.7
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: 'Faithfulness is {{ $value | printf "%.2f" }} over the last hour.'

      - alert: RagcaliperAlertOpen
        expr: max by (kind) (ragcaliper_alerts_open) > 0
        labels: {severity: warning}
        annotations:
          summary: "ragcaliper has an open alert of kind {{ $labels.kind }}. Its /alerts page says more."

      - alert: RagcaliperQueueBehind
        expr: max(ragcaliper_queue_wait_seconds) > 900
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Traces wait over 15 minutes to be scored. Lower the sample rate, or add workers.

      - alert: RagcaliperChannelFailing
        expr: max by (channel) (ragcaliper_channel_failing) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Alerts do not reach {{ $labels.channel }}."

      - alert: RagcaliperJudgeInDoubt
        expr: max by (check) (ragcaliper_judge_check_warning) > 0
        labels: {severity: warning}
        annotations:
          summary: "The judge's {{ $labels.check }} check warns."
