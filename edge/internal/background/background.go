// Package background keeps long work from delaying visitors on a machine with few cores.
package background

// Enter has the calling goroutine give way to other threads for the rest of its life, where
// the system allows that. It must be one that ends without going back to other work.
func Enter() { lower() }
