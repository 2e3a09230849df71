# Huawei CCE with the CCE AI Suite (NVIDIA GPU) add-on. Before its version 2, the path is /opt/cloud/cce/nvidia.
driverPath: /usr/local/nvidia
gpuNodeLabels:
  accelerator: "*"
grants:
  # The add-on opens /dev/nvidia* only to pods that take a GPU for themselves.
  privileged: true
fullAttribution: true
metricSets: [dcgm, native, cce]
serviceMonitor:
  enabled: auto
