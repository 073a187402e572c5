package real

import (
	"context"
	"strings"

	"github.com/slipway-k8s/slipway/source"
)

// edited is a source with some texts replaced, as a release's build replaces the image of its manifests. The arguments are pairs of old and new.
func edited(s source.Source, oldNew ...string) source.Source {
	return editedSource{s, strings.NewReplacer(oldNew...)}
}

type editedSource struct {
	source.Source
	replacer *strings.Replacer
}

func (e editedSource) Read(ctx context.Context, target source.Target) ([]source.File, error) {
	files, err := e.Source.Read(ctx, target)
	for i := range files {
		files[i].Data = []byte(e.replacer.Replace(string(files[i].Data)))
	}
	return files, err
}
