# k3s, which adds this runtime when it finds NVIDIA's container toolkit on a node. It labels no GPU node itself:
#   kubectl label node NAME nvidia.com/gpu.present=true
runtimeClassName: nvidia
fullAttribution: true
