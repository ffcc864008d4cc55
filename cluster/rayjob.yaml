# The main job on Kubernetes, with the KubeRay operator. Build docker/Dockerfile, push it, and put
# its name in `image`. The cluster is deleted when the job ends; the run stays on the volume.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: pilotage-runs
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 5Gi}
---
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: pilotage-ship
spec:
  # One plain command: KubeRay pastes it unquoted into the submitter pod's shell line.
  entrypoint: python /opt/pilotage/tune/ship_ppo.py --address auto
  shutdownAfterJobFinishes: true
  activeDeadlineSeconds: 7200
  rayClusterSpec:
    rayVersion: "2.61.0"
    authOptions: {mode: token}
    headGroupSpec:
      rayStartParams: {num-cpus: "0"}
      template:
        spec:
          securityContext: &user {runAsNonRoot: true, runAsUser: 1000, fsGroup: 1000}
          containers:
            - name: head
              image: &image pilotage:latest
              imagePullPolicy: IfNotPresent
              resources:
                limits: {cpu: "2", memory: 6Gi}
              volumeMounts:
                - {name: runs, mountPath: /work/runs}
          volumes:
            - name: runs
              persistentVolumeClaim: {claimName: pilotage-runs}
    workerGroupSpecs:
      - groupName: workers
        replicas: 2
        minReplicas: 2
        maxReplicas: 2
        rayStartParams: {}
        template:
          spec:
            securityContext: *user
            containers:
              - name: worker
                image: *image
                imagePullPolicy: IfNotPresent
                resources:
                  limits: {cpu: "4", memory: 6Gi}
