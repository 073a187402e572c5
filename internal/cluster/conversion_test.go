package cluster

import (
	"encoding/json"
	"encoding/pem"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/client-go/rest"
)

func TestAWebhookAtAURLIsVerifiedAndGetsNoCredentials(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review conversionReview
		if err := json.NewDecoder(r.Body).Decode(&review); err != nil || r.Header.Get("Authorization") != "" || review.APIVersion != "apiextensions.k8s.io/v1" {
			t.Errorf("the webhook got %+v with the headers %v: %v", review, r.Header, err)
		}
		review.Response = &conversionResponse{}
		review.Response.Result.Status = "Success"
		switch r.URL.Path {
		case "/moved":
			http.Redirect(w, r, "/convert", http.StatusTemporaryRedirect)
			return
		case "/convert":
			review.Response.ConvertedObjects = []map[string]any{{"apiVersion": review.Request.DesiredAPIVersion}}
		case "/rename":
			review.Response.ConvertedObjects = []map[string]any{{"apiVersion": review.Request.DesiredAPIVersion, "metadata": map[string]any{"name": "other"}}}
		case "/overfill":
			metadata := map[string]any{"annotations": map[string]any{"kept": strings.Repeat("x", 1<<18)}}
			review.Response.ConvertedObjects = []map[string]any{{"apiVersion": review.Request.DesiredAPIVersion, "metadata": metadata}}
		}
		_ = json.NewEncoder(w).Encode(review)
	}))
	defer server.Close()
	client, err := New(&rest.Config{Host: server.URL, BearerToken: "token"})
	if err != nil {
		t.Fatal(err)
	}
	convert := func(url string) error {
		converter, err := client.Converter(&apiextensionsv1.WebhookConversion{
			ConversionReviewVersions: []string{"v1", "v1beta1"},
			ClientConfig:             &apiextensionsv1.WebhookClientConfig{URL: &url, CABundle: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})},
		})
		if err == nil {
			_, err = converter.Convert(t.Context(), []map[string]any{{"apiVersion": "example.test/v1"}}, "example.test/v2")
		}
		return err
	}
	if err := convert(server.URL + "/convert"); err != nil {
		t.Error(err)
	}
	for _, path := range []string{"/nothing", "/rename", "/overfill"} {
		if err := convert(server.URL + path); !errors.As(err, new(*NotConverted)) {
			t.Errorf("the reply at %s, which the API server would not take, gives %v", path, err)
		}
	}
	for _, url := range []string{server.URL + "/moved", server.URL + "/a/../convert", "http://" + server.Listener.Addr().String() + "/convert"} {
		if convert(url) == nil {
			t.Errorf("%s converted an object", url)
		}
	}
}
