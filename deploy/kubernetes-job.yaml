# Four shards of a search, into one volume. `kubectl create --filename` starts a night, and
# docs/nightly.md shows how to merge it. Pods have no user namespaces, so they use the proxy network.
apiVersion: batch/v1
kind: Job
metadata:
  generateName: zoobreak-nightly-
spec:
  completionMode: Indexed
  completions: 4
  parallelism: 4
  backoffLimitPerIndex: 2
  # Only a pod that was evicted or failed is tried again. A finding fails its index alone.
  podFailurePolicy:
    rules:
      # This comes first, since a shard that is evicted after a finding exits 1 too.
      - action: Ignore
        onPodConditions: [{ type: DisruptionTarget, status: "True" }]
      - action: FailIndex
        onExitCodes: { operator: In, values: [1, 2] }
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65534
        fsGroup: 65534
      containers:
        - name: search
          image: zoobreak # Built from deploy/Dockerfile, and pushed to where your cluster can pull it.
          env:
            - name: NIGHT
              valueFrom:
                fieldRef:
                  fieldPath: metadata.labels['batch.kubernetes.io/job-name']
          command: [sh, -ec]
          args:
            - |
              shard=$((JOB_COMPLETION_INDEX + 1))
              out=/results/$NIGHT/shard-$shard
              if [ -e "$out/campaign.json" ]; then exec zoobreak nightly --resume "$out" --jobs 1; fi
              exec zoobreak nightly --accept known --budget 30m --jobs 1 --shard "$shard/4" --out "$out"
          resources:
            requests: { cpu: "2", memory: 2Gi }
          securityContext:
            allowPrivilegeEscalation: false
          volumeMounts:
            - { name: results, mountPath: /results }
      volumes:
        - name: results
          persistentVolumeClaim:
            claimName: zoobreak-results # ReadWriteMany
