apiVersion: 1
providers:
  - name: ragcaliper
    type: file
    options:
      path: /etc/grafana/dashboards
