package helm

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"

	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/provenance"

	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/source"
	"github.com/slipway-k8s/slipway/source/internal/fetch"
)

// verify checks an archive against the provenance file that helm package --sign wrote for it.
func (c Chart) verify(ctx context.Context, from origin, archive []byte, loaded *chart.Chart) error {
	keyring := cmp.Or(c.Keyring, defaultKeyring())
	keyringName := source.NameOf(ctx, keyring)
	signatory, err := provenance.NewFromKeyring(keyring, "")
	if err != nil {
		return fmt.Errorf("cannot read the keyring %s: %w; write the signer's key to a file with gpg --export, and %s", keyringName, source.LibraryError(ctx, err), advice.Pass(advice.Keyring))
	}
	// The signature of another chart, or of an older release, must not pass for this one's.
	version := cmp.Or(from.version, loaded.Metadata.Version)
	if cmp.Or(from.chart, loaded.Name()) != loaded.Name() || !satisfies(loaded.Metadata.Version, version) {
		return fmt.Errorf("cannot verify the chart: the archive holds %s %s, which is not what was asked for", loaded.Name(), loaded.Metadata.Version)
	}
	check := func(signature []byte) error {
		if _, err := signatory.Verify(archive, signature, loaded.Name()+"-"+loaded.Metadata.Version+".tgz"); err != nil {
			return fmt.Errorf("the chart's signature is not valid for the keys in %s: %w", keyringName, err)
		}
		return nil
	}
	pin := fetch.Pin{Key: fmt.Sprintf("provenance %s %x", from.name, sha256.Sum256(archive)), Exact: from.exact, Valid: check}
	_, err = pin.Get(func() ([]byte, error) {
		signature, err := from.download(ctx, provenanceFile)
		if err != nil {
			err = fmt.Errorf("cannot verify the chart without its provenance file: %w", err)
		}
		return signature, err
	})
	return err
}

// defaultKeyring is where Helm looks.
func defaultKeyring() string {
	home, _ := os.UserHomeDir()
	dir := cmp.Or(os.Getenv("GNUPGHOME"), filepath.Join(home, ".gnupg"))
	legacy := filepath.Join(dir, "pubring.gpg")
	if _, err := os.Stat(legacy); err == nil {
		return legacy
	}
	return filepath.Join(dir, "pubring.kbx")
}
