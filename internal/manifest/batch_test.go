package manifest

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"go.yaml.in/yaml/v3"
)

func FuzzADocumentIsTheSameInABatchAsAlone(f *testing.F) {
	for _, seed := range []string{
		"a: 1\n---\nb: [2,\n 3]\n--- c\n---\nd:", "a: |+\n  x\n\n\n---\nb: >\n  y", "a: &x 1\n---\nb: *x\n", "a: 'x\n---\ny'\n",
		"  a: 1\nb: 2\n---\nc: 3\n", "a: 1\u2028---\u2028b: 2\n---\nc: 3\n", "a: 1\u2028b: 2\n# c\n---\n# d\ne: 3\n", "a: 1\n--- \ufeffb: 2\n", "{a: 1}\n---\n{\"b\": 2}\n",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		_, documents, _ := splitFiles([]File{{Name: "in.yaml", Data: data}})
		for _, batch := range batchesOf(documents) {
			for i, together := range parseTogether(batch) {
				alone, err := parseYAML(batch[i].document.text)
				if diff := cmp.Diff(alone, together.Content[0], cmpopts.IgnoreFields(yaml.Node{}, "HeadComment", "LineComment", "FootComment")); diff != "" {
					t.Errorf("document %d (alone: %v):\n%s", i, err, diff)
				}
			}
		}
	})
}

func TestSmallDocumentsShareADecoder(t *testing.T) {
	_, documents, _ := splitFiles([]File{{Name: "in.yaml", Data: []byte("a: 1\n---\nb: 2\n---\nc: &anchor 3\n---\nd: 4\n---\ne: 5\n---\nf: 6\n")}})
	var shared []int
	for _, batch := range batchesOf(documents) {
		shared = append(shared, len(parseTogether(batch)))
	}
	if diff := cmp.Diff([]int{2, 0, 3}, shared); diff != "" {
		t.Error(diff)
	}
}
