package provider

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"

	"google.golang.org/protobuf/types/known/structpb"
	"k8s.io/client-go/rest"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/pulumi/internal/property"
)

func TestTheStateHasTheTokenOnlyIfTheClusterDoes(t *testing.T) {
	refusing := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) }))
	defer refusing.Close()
	id := parseID("a")
	leases, err := newClaims(&rest.Config{Host: refusing.URL}, id)
	if err != nil {
		t.Fatal(err)
	}
	w := &work{apply: func(context.Context, slipway.ApplyOptions) (*slipway.Result, error) {
		return &slipway.Result{Converged: true}, nil
	}}
	for holder, want := range map[claim]string{{"before-the-alias", "mine"}: "mine", {"another", "theirs"}: "", {}: ""} {
		o := &operation{
			resourceType: &resourceType{}, reporter: &reporter{urn: "now"}, id: id, claims: leases,
			inputs: property.Map{}, state: property.Map{claimKey: structpb.NewStringValue("mine")},
		}
		_, err := o.run(t.Context(), w, holder)
		if partial, ok := errors.AsType[*unfinished](err); !ok || partial.state.Text(claimKey) != want {
			t.Errorf("held by %v: got %#v, want an unfinished state with the token %q", holder, err, want)
		}
	}
}
