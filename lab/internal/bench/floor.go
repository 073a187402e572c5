package bench

import (
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/slipway-k8s/slipway/lab"
	"github.com/slipway-k8s/slipway/lab/internal/floor"
	"github.com/slipway-k8s/slipway/lab/internal/stream"
)

func floorJob(user lab.User, stages func() ([][]floor.Request, error)) (job, error) {
	requests, err := stages()
	if err != nil {
		return job{}, err
	}
	c := user.Config
	script, err := json.Marshal(floor.Script{Server: c.Host, CA: c.CAData, Cert: c.CertData, Key: c.KeyData, Stages: requests})
	return job{script: "floor <script.json", files: map[string][]byte{"script.json": script}}, err
}

// floorWrites starts the pods as early as they can start, and writes the rest meanwhile.
func (w workload) floorWrites() ([][]floor.Request, error) {
	var stages [][]floor.Request
	var ready []floor.Request
	for _, text := range w.stages {
		objects, err := stream.Decode(text)
		if err != nil {
			return nil, err
		}
		early := []string{"Namespace", "ServiceAccount", "Deployment"}
		parts := make([][]floor.Request, 1+len(early))
		ready = nil
		for _, object := range objects {
			body, err := object.MarshalJSON()
			if err != nil {
				return nil, err
			}
			at, part := objectPath(object), slices.Index(early, object.GetKind())
			if part < 0 {
				part = len(early)
			}
			parts[part] = append(parts[part], floor.Request{Path: at + "?fieldManager=floor&force=true&fieldValidation=Ignore", ContentType: string(types.ApplyPatchType), Body: body})
			ready = append(ready, floor.Request{Path: at, Until: `"status":"True","type":"Ready"`})
		}
		stages = append(stages, parts...)
	}
	if w.waits {
		stages = append(stages, ready)
	}
	return stages, nil
}

// floorReads fetches every object once, a collection at a time, and compares nothing.
func (w workload) floorReads() ([][]floor.Request, error) {
	objects, err := stream.Decode(w.stages...)
	collections := map[string][]string{}
	for _, object := range objects {
		at := objectPath(object)
		collections[path.Dir(at)] = append(collections[path.Dir(at)], at)
	}
	var reads []floor.Request
	for _, at := range slices.Sorted(maps.Keys(collections)) {
		if members := collections[at]; len(members) == 1 {
			at = members[0]
		}
		reads = append(reads, floor.Request{Path: at})
	}
	return [][]floor.Request{reads}, err
}

// objectPath is right for the workloads here, whose namespaced objects all name their namespace.
func objectPath(object *unstructured.Unstructured) string {
	resource, _ := meta.UnsafeGuessKindToResource(object.GroupVersionKind())
	at := "/apis/" + object.GetAPIVersion()
	if resource.Group == "" {
		at = "/api/" + resource.Version
	}
	if object.GetNamespace() != "" && !strings.HasPrefix(object.GetKind(), "Cluster") {
		at += "/namespaces/" + object.GetNamespace()
	}
	return at + "/" + resource.Resource + "/" + object.GetName()
}
