package main

import "sync"

// together runs a task for each item at once, and returns their errors by index.
func together[T any](items []T, task func(i int, item T) error) []error {
	errs := make([]error, len(items))
	var tasks sync.WaitGroup
	for i, item := range items {
		tasks.Go(func() { errs[i] = task(i, item) })
	}
	tasks.Wait()
	return errs
}
