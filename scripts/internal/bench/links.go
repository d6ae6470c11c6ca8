package main

import (
	"fmt"
	"math/rand/v2"
)

// links is slugs, each with the location of the same index.
type links struct{ slugs, locations []string }

func (l *links) add(slug, location string) {
	l.slugs, l.locations = append(l.slugs, slug), append(l.locations, location)
}

func (l *links) addAll(more links) {
	l.slugs, l.locations = append(l.slugs, more.slugs...), append(l.locations, more.locations...)
}

// newDestination is about as long as the mean real URL, and never the same twice.
func newDestination() string {
	return fmt.Sprintf("https://destination.example/articles/%016x%016x", rand.Uint64(), rand.Uint64())
}

func newAlias() string { return fmt.Sprintf("alias-%016x", rand.Uint64()) }
