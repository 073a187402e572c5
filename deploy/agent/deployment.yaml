apiVersion: apps/v1
kind: Deployment
metadata:
  name: slipway-agent
  namespace: slipway-system
  labels:
    app.kubernetes.io/name: slipway-agent
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: slipway-agent
  template:
    metadata:
      labels:
        app.kubernetes.io/name: slipway-agent
    spec:
      serviceAccountName: slipway-agent
      # A stopping leader ends its runs and releases their locks first.
      terminationGracePeriodSeconds: 45
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: slipway-agent
      containers:
        - name: agent
          # `make dist` writes the image. Copy it to your registry, and name that here.
          image: registry.example.com/slipway:v1.2.3
          args:
            - agent
            - --config=/etc/slipway/agent.yaml
            - --webhook-secret-file=/etc/slipway/webhook-secret
            - --listen=:8080
          # Each of these files is an optional key of the ConfigMap or the Secret.
          env:
            - name: SOPS_AGE_KEY_FILE
              value: /etc/slipway/age-key
            - name: SSH_KNOWN_HOSTS
              value: /etc/slipway/known_hosts
            - name: HELM_REGISTRY_CONFIG
              value: /etc/slipway/registry.json
            - name: SLIPWAY_CACHE_DIR
              value: /tmp/cache
            - name: XDG_STATE_HOME
              value: /var/lib/state
          ports:
            - name: http
              containerPort: 8080
          livenessProbe:
            httpGet:
              path: /healthz
              port: http
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet:
              path: /readyz
              port: http
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            requests:
              cpu: 100m
              memory: 256Mi
            limits:
              memory: 1Gi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: settings
              mountPath: /etc/slipway
              readOnly: true
            - name: scratch
              mountPath: /tmp
            - name: state
              mountPath: /var/lib/state
      volumes:
        - name: settings
          projected:
            defaultMode: 288 # 0440
            sources:
              - configMap:
                  name: slipway-agent-config
              - secret:
                  name: slipway-agent-credentials
                  optional: true
        - name: scratch
          emptyDir: {}
        # Backups, which only acceptDataLoss, allowRecreate and takeOwnership lead to. A claim keeps them beyond the pod.
        - name: state
          emptyDir: {}
---
apiVersion: v1
kind: Service
metadata:
  name: slipway-agent
  namespace: slipway-system
  labels:
    app.kubernetes.io/name: slipway-agent
spec:
  selector:
    app.kubernetes.io/name: slipway-agent
  ports:
    - name: http
      port: 8080
      targetPort: http
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: slipway-agent
  namespace: slipway-system
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: slipway-agent
