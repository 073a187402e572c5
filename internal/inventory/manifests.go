package inventory

import (
	"bytes"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/redact"
)

// A line is one object in a revision's manifests.
type line struct {
	Origin manifest.Origin `json:"origin"`
	Object map[string]any  `json:"object"`
	// Decrypted is on the first line, for the whole revision. It is bytes, since a value need not be text.
	Decrypted [][]byte `json:"decrypted,omitempty"`
}

// Contents are what a revision stores.
type Contents struct {
	// Objects know their origins.
	Objects []*manifest.Object
	// Decrypted holds the values in them that are secret wherever they stand, such as those that SOPS decrypted.
	Decrypted []string
}

func encodeManifests(objects []*manifest.Object, decrypted ...string) ([]byte, error) {
	c := newCompressor(maxManifestsSize)
	encoder := jsontext.NewEncoder(c, jsonv1.DefaultOptionsV1(), jsontext.EscapeForHTML(false))
	var values [][]byte
	for _, value := range redact.Used(decrypted, objects) {
		values = append(values, []byte(value))
	}
	for _, o := range objects {
		if err := json.MarshalEncode(encoder, line{o.Origin, o.Object, values}); err != nil {
			return nil, err
		}
		values = nil
	}
	return c.finish()
}

// decodeManifests insists on the count: a rollback would prune what is missing.
func decodeManifests(packed []byte, count int) (*Contents, error) {
	plain, err := decompress(packed, maxManifestsSize)
	if err != nil {
		return nil, err
	}
	c := &Contents{}
	for text := range bytes.Lines(plain) {
		var l line
		// This decoder keeps integers as int64, as unstructured objects need.
		if utiljson.Unmarshal(text, &l) != nil || l.Object == nil || len(c.Objects) == count {
			return nil, errCorrupt
		}
		o := &manifest.Object{Origin: l.Origin}
		o.Object = l.Object
		c.Objects = append(c.Objects, o)
		for _, value := range l.Decrypted {
			c.Decrypted = append(c.Decrypted, string(value))
		}
	}
	if len(c.Objects) != count {
		return nil, errCorrupt
	}
	return c, nil
}
