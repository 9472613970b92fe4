# One Weaviate node for Tallyhop, reachable from this machine only. See docs/stores.md.
services:
  weaviate:
    image: semitechnologies/weaviate:1.39.0
    command: ["--host", "0.0.0.0", "--port", "8080", "--scheme", "http"]
    ports:
      - "127.0.0.1:8080:8080"
      - "127.0.0.1:50051:50051"
    volumes:
      - weaviate:/var/lib/weaviate
    restart: unless-stopped
    environment:
      DISABLE_TELEMETRY: "true"
      GO_PROFILING_DISABLE: "true"
      AUTHENTICATION_ANONYMOUS_ACCESS_ENABLED: "true"
      PERSISTENCE_DATA_PATH: /var/lib/weaviate
      CLUSTER_HOSTNAME: node1
      DEFAULT_VECTORIZER_MODULE: none
      API_BASED_MODULES_DISABLED: "true"
      AUTOSCHEMA_ENABLED: "false"

volumes:
  weaviate:
