// Package content is how a source that renders takes in a file, so that
// neither SOPS ciphertext nor a Git LFS pointer passes for what it stands for.
//
// It may import source and manifest.
package content

import (
	"context"
	"fmt"

	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/source"
	"github.com/slipway-k8s/slipway/source/internal/sopsfile"
	"github.com/slipway-k8s/slipway/source/internal/yamltext"
)

// Of returns f, decrypted if it is encrypted. It refuses a file whose content cannot be had.
func Of(ctx context.Context, target source.Target, f source.File) (source.File, error) {
	if err := CheckFetched(f.Name, f.Data); err != nil || !isEncrypted(f) {
		return f, err
	}
	if target.Decrypt == nil {
		return f, fmt.Errorf("%s: the file is encrypted with SOPS; %s to decrypt it", f.Name, advice.Pass(advice.SOPS))
	}
	return target.Decrypt(ctx, f)
}

// IsPlain reports whether Of would return f as it is.
func IsPlain(f source.File) bool { return !manifest.IsLFSPointer(f.Data) && !isEncrypted(f) }

// CheckFetched refuses a Git LFS pointer.
func CheckFetched(name string, data []byte) error {
	if manifest.IsLFSPointer(data) {
		return fmt.Errorf("%s: this is a Git LFS pointer, not the file itself; %s", name, manifest.LFSFix)
	}
	return nil
}

func isEncrypted(f source.File) bool {
	text, ok := yamltext.Decode(f.Data)
	return ok && sopsfile.FormatOf(f.Name, text) != sopsfile.Plain
}
