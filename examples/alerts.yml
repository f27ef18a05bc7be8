# SPDX-License-Identifier: GPL-2.0
# Prometheus alert rules for "o2ibctl metrics". Name this file under rule_files.
groups:
  - name: o2iblnd
    rules:
      - alert: O2ibNetDown
        expr: o2iblnd_net_up == 0
        for: 1m
        annotations:
          summary: "{{ $labels.net }} on {{ $labels.interface }} is down. Run o2ibctl doctor."
      - alert: O2ibLinkFlapping
        expr: increase(o2iblnd_link_downs_total[15m]) >= 3
        annotations:
          summary: "{{ $labels.interface }} keeps going down. Check its cable and switch port."
      - alert: O2ibConnectionsBreaking
        expr: increase(o2iblnd_resumes_total[15m]) >= 10
        annotations:
          summary: "Connections on {{ $labels.net }} keep breaking, and replay hides it. Check the path."
      - alert: O2ibPeersDown
        expr: o2iblnd_peers_down > 0
        for: 5m
        annotations:
          summary: "Some peers have failed and are not back. Run o2ibctl peer show --failed."
      - alert: O2ibMessageStuck
        expr: o2iblnd_longest_wait_seconds > o2iblnd_net_timeout_seconds / 2
        annotations:
          summary: "A message on {{ $labels.net }} has waited for half its timeout."
      - alert: O2ibMessagesSlow
        expr: >
          sum without (le) (rate(o2iblnd_message_seconds_bucket{le=~"1|1.0"}[5m]))
          / rate(o2iblnd_message_seconds_count[5m]) < 0.99
        for: 5m
        annotations:
          summary: "Over 1% of the messages on {{ $labels.net }} take more than a second."
