package manifest

import (
	"bytes"
	"errors"
	"io"
	"weak"

	"go.yaml.in/yaml/v3"
)

// batchSize is how much text one YAML decoder is given. To set one up takes more memory than to parse a small object.
const batchSize = 8 << 10

// batchesOf groups neighbouring documents that can share a decoder.
func batchesOf(documents []*parsedDocument) (batches [][]*parsedDocument) {
	room := 0
	for i, d := range documents {
		size := len(d.document.text)
		// In a stream, an anchor would hold for the documents after its own.
		if d.document.json || size > batchSize || bytes.IndexByte(d.document.text, '&') >= 0 || bytes.HasPrefix(d.document.text, []byte(byteOrderMark)) {
			size = batchSize + 1
		}
		if size > room {
			batches, room = append(batches, documents[i:i]), batchSize
		}
		last := &batches[len(batches)-1]
		*last, room = (*last)[:len(*last)+1], room-size
	}
	return batches
}

// parseTogether gives the documents of a batch their syntax trees, which last as long as its result.
// If one has a fault it gives none, and each is then parsed alone.
func parseTogether(batch []*parsedDocument) []yaml.Node {
	if len(batch) == 1 {
		return nil
	}
	var text []byte
	for _, d := range batch {
		text = append(append(text, "---\n"...), bytes.TrimSuffix(d.document.text, newline)...)
		text = append(text, newline...)
	}
	decoder, trees := yaml.NewDecoder(bytes.NewReader(text)), make([]yaml.Node, len(batch))
	for i := range trees {
		if decoder.Decode(&trees[i]) != nil {
			return nil
		}
	}
	if !errors.Is(decoder.Decode(new(yaml.Node)), io.EOF) {
		return nil
	}
	for i, tree := range trees {
		moveUp(tree.Content[0], tree.Line)
		batch[i].document.cached = weak.Make(tree.Content[0])
	}
	return trees
}

func moveUp(n *yaml.Node, lines int) {
	n.Line -= lines
	for _, child := range n.Content {
		moveUp(child, lines)
	}
}
