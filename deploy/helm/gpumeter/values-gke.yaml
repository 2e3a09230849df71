# GKE Standard with Google's driver installer, and Convox racks on it.
driverPath: /home/kubernetes/bin/nvidia
grants:
  # GKE opens /dev/nvidia* only to privileged pods and to those that take a GPU for themselves.
  privileged: true
fullAttribution: true
podMonitoring:
  enabled: auto
