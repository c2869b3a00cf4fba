#!/bin/bash
# Runs a Kubernetes node for one test, in the folder $1, until standard input closes. It imports $1/image.tar, and
# writes `ready`. Clients join its network namespace. In `kubeconfig`, the context `researcher` has no rights yet.

node=10.99.0.1

until_it_works() {
    until "$@" > /dev/null 2>&1; do sleep 0.2; done
}

start() {
    cd "$folder" || exit
    for place in /var/lib /var/log; do
        mkdir -p ".$place"
        mount --bind ".$place" "$place"
    done
    # The kubelet wants these values, and gets stand-ins.
    for setting in vm/overcommit_memory=1 kernel/panic=10 kernel/panic_on_oops=1; do
        stand_in=$(mktemp -p .)
        echo "${setting#*=}" > "$stand_in"
        mount --bind "$stand_in" "/proc/sys/${setting%=*}"
    done
    hostname node
    ip link add node type bridge
    ip address add $node/24 dev node
    ip link set node up
    write_settings
    export KUBECONFIG=$folder/kubeconfig KUBECACHEDIR=$folder/cache

    containerd --config containerd.toml > containerd.log 2>&1 &
    etcd --data-dir etcd > etcd.log 2>&1 &
    kube-apiserver --etcd-servers http://localhost:2379 --advertise-address $node --allow-privileged \
        --service-cluster-ip-range 10.96.0.0/24 --authorization-mode RBAC --token-auth-file tokens.csv \
        --tls-cert-file server.pem --tls-private-key-file key.pem --kubelet-preferred-address-types InternalIP \
        --kubelet-client-certificate server.pem --kubelet-client-key key.pem --service-account-issuer test \
        --service-account-key-file key.pem --service-account-signing-key-file key.pem > api.log 2>&1 &
    until_it_works ctr version
    import_images
    until_it_works kubectl get --raw /readyz
    local joining=(--kubeconfig "$KUBECONFIG" --leader-elect=false)
    kube-controller-manager "${joining[@]}" --flex-volume-plugin-dir volumes > controllers.log 2>&1 &
    kube-scheduler "${joining[@]}" > scheduler.log 2>&1 &
    kubelet --kubeconfig "$KUBECONFIG" --config kubelet.yaml --node-ip $node > kubelet.log 2>&1 &
    until_it_works kubectl wait --for condition=Ready node/node
    touch ready
}

# Every pod has a container that only holds its namespaces. No registry offers one here.
import_images() {
    umoci init --layout pause
    umoci new --image pause:1
    umoci insert --image pause:1 /usr/bin/busybox /sleep
    umoci config --image pause:1 --config.entrypoint /sleep --config.cmd infinity
    tar -C pause -c . | ctr --namespace k8s.io images import --base-name localhost/pause -
    ctr --namespace k8s.io images import image.tar
}

write_settings() {
    local admin researcher
    admin=$(openssl rand -hex 16) researcher=$(openssl rand -hex 16)
    printf '%s\n' "$admin,admin,admin,system:masters" "$researcher,researcher,researcher" > tokens.csv
    openssl req -x509 -newkey rsa:2048 -nodes -keyout authority-key.pem -out authority.pem -subj /CN=authority
    openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out server.pem -subj /CN=node/O=system:masters \
        -CA authority.pem -CAkey authority-key.pem -addext basicConstraints=CA:FALSE -addext subjectAltName=IP:$node
    cat > kubeconfig << END
apiVersion: v1
kind: Config
current-context: admin
contexts:
  - {name: admin, context: {cluster: test, user: admin}}
  - {name: researcher, context: {cluster: test, user: researcher, namespace: study}}
clusters: [{name: test, cluster: {server: "https://$node:6443", certificate-authority: $folder/authority.pem}}]
users: [{name: admin, user: {token: "$admin"}}, {name: researcher, user: {token: "$researcher"}}]
END
    cat > kubelet.yaml << END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
authentication: {x509: {clientCAFile: $folder/authority.pem}}
evictionHard: {nodefs.available: 100Mi}
failSwapOn: false
imageGCHighThresholdPercent: 100
oomScoreAdj: 0
resolvConf: ""
volumePluginDir: $folder/volumes
END
    cat > containerd.toml << END
version = 2
[plugins."io.containerd.grpc.v1.cri"]
cni = { bin_dir = "/usr/lib/cni", conf_dir = "$folder/network" }
restrict_oom_score_adj = true
sandbox_image = "localhost/pause:1"
END
    mkdir network
    echo '{"cniVersion": "1.0.0", "name": "pods", "plugins": [{"type": "bridge", "isDefaultGateway": true,
        "ipam": {"type": "host-local", "subnet": "10.244.0.0/24"}}]}' > network/pods.conflist
}

# shellcheck source=scripts/test-namespaces.sh
. "$(dirname "$0")/test-namespaces.sh"
