package claim

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/manifest"
)

// maxReleaseSize is far above what Helm can compress into one Secret.
const maxReleaseSize = 128 << 20

// A release is one revision as Helm stores it: JSON, in gzip, in base64.
type release struct {
	Name      string `json:"name"`
	Namespace string `json:"namespace"`
	Version   int    `json:"version"`
	Manifest  string `json:"manifest"`
	Hooks     []hook `json:"hooks"`
	Info      struct {
		Status      string `json:"status"`
		Description string `json:"description"`
	} `json:"info"`
	Chart struct {
		Metadata struct {
			Name string `json:"name"`
		} `json:"metadata"`
	} `json:"chart"`

	// all keeps the fields that are of no concern here exactly as they were.
	all map[string]json.RawMessage
}

// A hook is written back exactly as it was read.
type hook struct {
	Manifest string   `json:"manifest"`
	Events   []string `json:"events"`
	raw      json.RawMessage
}

func (h *hook) UnmarshalJSON(raw []byte) error {
	type plain hook // without this method
	*h = hook{raw: bytes.Clone(raw)}
	return json.Unmarshal(raw, (*plain)(h))
}

func (h hook) MarshalJSON() ([]byte, error) { return h.raw, nil }

// layers counts the rounds of base64: Helm's own, and that of a Secret.
func layers(record *unstructured.Unstructured) int {
	if record.GetKind() == "Secret" {
		return 2
	}
	return 1
}

// readRelease returns nil for a damaged record. It gives no reason, as a
// decoder's error may quote a Secret.
func readRelease(record *unstructured.Unstructured) *release {
	text := manifest.StringAt(record.Object, "data", "release")
	data, err := []byte(text), error(nil)
	for i := 0; i < layers(record) && err == nil; i++ {
		data, err = base64.StdEncoding.AppendDecode(nil, data)
	}
	// Early releases of Helm did not compress.
	if zip, notZipped := gzip.NewReader(bytes.NewReader(data)); err == nil && notZipped == nil {
		data, err = io.ReadAll(io.LimitReader(zip, maxReleaseSize))
	}
	r := &release{}
	if err != nil || json.Unmarshal(data, r) != nil || json.Unmarshal(data, &r.all) != nil || r.Name == "" {
		return nil
	}
	return r
}

func (r *release) writeTo(record *unstructured.Unstructured) (err error) {
	if r.all["manifest"], err = json.Marshal(r.Manifest); err != nil {
		return err
	}
	if r.all["hooks"], err = json.Marshal(r.Hooks); err != nil {
		return err
	}
	content, err := json.Marshal(r.all)
	if err != nil {
		return err
	}
	return pack(content, record)
}

// pack puts the JSON of a release into its record.
func pack(content []byte, record *unstructured.Unstructured) error {
	// As tightly as Helm does, since a release may fill its Secret.
	var packed bytes.Buffer
	zip, _ := gzip.NewWriterLevel(&packed, gzip.BestCompression) // fails only for an unknown level
	_, err := zip.Write(content)
	if err := errors.Join(err, zip.Close()); err != nil {
		return err
	}
	data := packed.Bytes()
	for range layers(record) {
		data = base64.StdEncoding.AppendEncode(nil, data)
	}
	return unstructured.SetNestedField(record.Object, string(data), "data", "release")
}
