global:
  scrape_interval: 15s

rule_files: [rules.yml]

scrape_configs:
  - job_name: ragcaliper
    authorization:
      credentials_file: token # a token with the role `read`
    static_configs:
      - targets: ["server:8765"]
