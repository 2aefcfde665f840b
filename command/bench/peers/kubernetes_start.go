//go:build linux

package main

import (
	"context"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"time"

	core "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/rest"

	"github.com/twine/twine/command/bench/contest"
)

const (
	apiServer = "https://127.0.0.1:6443"
	etcd      = "http://127.0.0.1:2379"

	kubeconfig = `{
  "apiVersion": "v1", "kind": "Config", "current-context": "bench",
  "clusters": [{"name": "bench", "cluster": {"server": %q, "insecure-skip-tls-verify": true}}],
  "users":    [{"name": "bench", "user": {"token": %q}}],
  "contexts": [{"name": "bench", "context": {"cluster": "bench", "user": "bench"}}]
}`
	// At its default of 50 requests a second, the scheduler would only wait.
	schedulerConfig = `{
  "apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration",
  "leaderElection": {"leaderElect": false},
  "clientConnection": {"kubeconfig": "kubeconfig", "qps": 5000, "burst": 5000}
}`
)

// startKubernetes starts one control plane, with its limits on requests lifted.
func startKubernetes(ctx context.Context, started *processes) (*rest.RESTClient, error) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		return nil, err
	}

	token := rand.Text()
	client, err := newKubernetesClient(token)
	err = errors.Join(err,
		started.write("accounts.key", string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}))),
		started.write("tokens.csv", token+",admin,admin,system:masters\n"),
		started.write("kubeconfig", fmt.Sprintf(kubeconfig, apiServer, token)),
		started.write("scheduler.json", schedulerConfig),

		started.start("etcd", "--data-dir=etcd", "--listen-client-urls="+etcd, "--advertise-client-urls="+etcd,
			"--listen-peer-urls=http://127.0.0.1:2380", "--quota-backend-bytes=8589934592", "--logger=zap", "--log-level=error"),
		started.start("kube-apiserver", "--etcd-servers="+etcd, "--bind-address=127.0.0.1", "--advertise-address=127.0.0.1",
			"--endpoint-reconciler-type=none", "--cert-dir=certs", "--token-auth-file=tokens.csv", "--authorization-mode=AlwaysAllow",
			"--service-account-key-file=accounts.key", "--service-account-signing-key-file=accounts.key", "--service-account-issuer="+apiServer,
			"--service-cluster-ip-range=10.96.0.0/24", "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition",
			"--enable-priority-and-fairness=false", "--max-requests-inflight=10000", "--max-mutating-requests-inflight=10000"))
	if err != nil {
		return nil, err
	}

	err = contest.Until(50*time.Millisecond, func() (bool, error) {
		return client.Get().AbsPath("/readyz").MaxRetries(0).Do(ctx).Error() == nil &&
			client.Get().Resource("namespaces").Name(core.NamespaceDefault).Do(ctx).Error() == nil, nil
	})
	if err != nil {
		return nil, err
	}
	return client, started.start("kube-scheduler", "--config=scheduler.json", "--bind-address=127.0.0.1", "--secure-port=0")
}

func newKubernetesClient(token string) (*rest.RESTClient, error) {
	scheme := runtime.NewScheme()
	if err := core.AddToScheme(scheme); err != nil {
		return nil, err
	}

	return rest.RESTClientFor(&rest.Config{
		Host: apiServer, APIPath: "/api", BearerToken: token, QPS: -1, DisableCompression: true,
		TLSClientConfig: rest.TLSClientConfig{Insecure: true},
		ContentConfig: rest.ContentConfig{
			GroupVersion: &core.SchemeGroupVersion, ContentType: runtime.ContentTypeProtobuf,
			NegotiatedSerializer: serializer.NewCodecFactory(scheme).WithoutConversion(),
		},
	})
}
