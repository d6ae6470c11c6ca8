// Package priority keeps long work from delaying visitors on a machine with few cores.
package priority
