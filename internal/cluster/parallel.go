package cluster

import "golang.org/x/sync/errgroup"

// Map makes the requests for all items, InFlight at a time. It returns
// every result, in the order of the items, and the first error.
func Map[T, R any](items []T, request func(T) (R, error)) ([]R, error) {
	results := make([]R, len(items))
	var group errgroup.Group
	group.SetLimit(InFlight)
	for i, item := range items {
		group.Go(func() (err error) { results[i], err = request(item); return err })
	}
	return results, group.Wait()
}

// Each is Map for requests that have no result.
func Each[T any](items []T, request func(T) error) error {
	_, err := Map(items, func(item T) (struct{}, error) { return struct{}{}, request(item) })
	return err
}
