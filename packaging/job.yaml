# UNTRIED: this has not run on a Kubernetes cluster.
#
# Checks one node. The Job fails if the node does, and `kubectl logs job/assay` has the findings.
# The JSON report outlasts the pod, on a volume that all nodes' Jobs can share.
# Set the node's name, your image, the volume's claim, and all of the node's GPUs.
apiVersion: batch/v1
kind: Job
metadata:
  name: assay
spec:
  backoffLimit: 0 # a failure is the answer, not something to retry
  activeDeadlineSeconds: 900
  template:
    spec:
      restartPolicy: Never
      nodeSelector:
        kubernetes.io/hostname: NODE
      tolerations:
        - { key: node.kubernetes.io/unschedulable, operator: Exists } # a cordoned node
        - { key: nvidia.com/gpu, operator: Exists }
      securityContext:
        fsGroup: 65534 # lets the image's user write to the volume
      volumes:
        - name: reports
          persistentVolumeClaim: { claimName: CLAIM }
      containers:
        - name: assay
          image: REGISTRY/assay
          # With --device gpu, a node whose GPUs are absent does not pass.
          args: [check, --level, standard, --device, gpu, --out-dir, /reports]
          volumeMounts:
            - { name: reports, mountPath: /reports }
          env:
            - name: NODE_NAME # names the host in the report
              valueFrom: { fieldRef: { fieldPath: spec.nodeName } }
          resources:
            # No CPU limit: assay would report it as cpu-quota.
            limits: { nvidia.com/gpu: 8 }
          securityContext:
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
