package lab

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/slipway-k8s/slipway/lab/internal/kubeconfig"
	"github.com/slipway-k8s/slipway/lab/internal/sandbox"
	"github.com/slipway-k8s/slipway/lab/pki"
)

const (
	// Admin is the name of the user behind Cluster.Config.
	Admin = "admin"
	// Admins is a group that is bound to cluster-admin. Like a person on a managed
	// cluster, and unlike Admin, its members are subject to authorizers and to fair queuing.
	Admins = "lab:admins"

	masters = "system:masters"
	// frontProxy is the API server's name towards aggregated APIs.
	frontProxy = "front-proxy-client"
)

// User is an identity on a cluster.
type User struct {
	Name       string
	Config     *rest.Config // without a client-side rate limit
	Kubeconfig string       // a file, which is removed with the cluster
}

// User makes credentials. Pass Admins for someone who may do everything; with
// no group, the user has only what a test binds to the name.
func (c *Cluster) User(name string, groups ...string) (User, error) {
	pair, err := c.ca.Issue(pki.Subject{Name: name, Groups: groups})
	if err != nil {
		return User{}, err
	}
	user := User{Name: name, Kubeconfig: c.path("kubeconfig-" + rand.Text()), Config: &rest.Config{
		Host:            fmt.Sprint("https://127.0.0.1:", c.port),
		TLSClientConfig: rest.TLSClientConfig{CAData: c.ca.Cert, CertData: pair.Cert, KeyData: pair.Key},
		QPS:             -1,
		WarningHandler:  rest.NoWarnings{},
	}}
	return user, kubeconfig.Write(user.Kubeconfig, user.Config)
}

func (c *Cluster) makeCredentials(context.Context) (err error) {
	if c.port, err = freePort(); err != nil {
		return err
	}
	if err := c.makeKeys(); err != nil {
		return err
	}
	admin, err := c.User(Admin, masters)
	if err != nil {
		return err
	}
	c.Config, c.Kubeconfig = admin.Config, admin.Kubeconfig
	c.Config.DisableCompression = true // On loopback it only costs time.
	if c.Client, err = kubernetes.NewForConfig(c.Config); err != nil {
		return err
	}
	c.Dynamic, err = dynamic.NewForConfig(c.Config)
	return err
}

func (c *Cluster) makeKeys() (err error) {
	if c.ca, err = pki.NewCA(pki.Subject{Name: "slipway-lab"}); err != nil {
		return err
	}
	server, serverErr := c.ca.Issue(pki.Subject{Name: apiServer, Hosts: []string{"127.0.0.1", "localhost", sandbox.APIServer}})
	tokens, tokensErr := c.ca.Issue(pki.Subject{Name: "service-accounts"})
	return errors.Join(serverErr, tokensErr, c.makeFrontProxyKeys(),
		c.writeFile("ca.crt", c.ca.Cert),
		c.writeFile("server.crt", server.Cert),
		c.writeFile("server.key", server.Key),
		c.writeFile("tokens.key", tokens.Key))
}

func (c *Cluster) makeFrontProxyKeys() error {
	ca, err := pki.NewCA(pki.Subject{Name: "front-proxy-ca"})
	if err != nil {
		return err
	}
	client, err := ca.Issue(pki.Subject{Name: frontProxy})
	return errors.Join(err,
		c.writeFile("front-proxy-ca.crt", ca.Cert),
		c.writeFile("front-proxy.crt", client.Cert),
		c.writeFile("front-proxy.key", client.Key))
}

func (c *Cluster) bindAdmins(ctx context.Context) error {
	_, err := c.Client.RbacV1().ClusterRoleBindings().Create(ctx, &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: Admins},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.GroupKind, Name: Admins}},
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: "cluster-admin"},
	}, metav1.CreateOptions{})
	return err
}
