package slipway

import (
	"cmp"
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/plan"
)

// Migrate rewrites the stored objects of the named CRDs in their storage
// version, while clients go on using them. The CRDs need not be a bundle's.
// It changes nothing of a CRD whose objects would lose data in that version.
// The result is never nil.
func (c *Client) Migrate(ctx context.Context, crds []string, options MigrateOptions) (*Result, error) {
	result, err := call(ctx, options.RunOptions, checkCRDNames(crds), func(ctx context.Context) (*Result, error) {
		migration := plan.Migration{To: options.To, Remove: options.Remove, AcceptDataLoss: options.AcceptDataLoss}
		return c.engine.Migrate(ctx, crds, migration, options.Backup, advice.Callback(ctx, options.OnEvent))
	})
	return cmp.Or(result, &Result{}), err
}

func checkCRDNames(names []string) error {
	if len(names) == 0 {
		return invalid("no CRD is named", "")
	}
	for _, name := range names {
		if len(validation.IsDNS1123Subdomain(name)) > 0 {
			return invalid(fmt.Sprintf("%q is not the name of a CRD", name), "write it as PLURAL.GROUP")
		}
	}
	return nil
}
