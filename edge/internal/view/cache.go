package view

import (
	"encoding/binary"
	"fmt"
	"math/bits"
	"sync"
	"sync/atomic"
	"syscall"
)

const (
	bucketSize = 1 << 10
	// An entry begins with one number of 8 bytes: its key, above the 16 bits of its size.
	cachedHead = 8
	// maxCached keeps one record from emptying a bucket. A longer one is read each time, from
	// the kernel's cache if it is busy.
	maxCached = bucketSize/2 - cachedHead
	// concurrentReads bounds the threads that wait for the disk.
	concurrentReads = 64
	// waitingReads bounds the visits that wait for those. A swap waits for them all.
	waitingReads = 1024
)

// cache keeps the stored form of the records that were lately asked for, outside the heap. It
// works by record and not by page, since busy links are scattered over every page.
//
// A bucket has its entries one after another, and a hit moves one to the front. A new one goes
// in near the back, so links that are visited once push out only each other.
type cache struct {
	buckets []byte
	locks   [256]sync.Mutex
	reads   chan struct{}
	waiting atomic.Int32
	long    longRecords // only of cold links
}

func newCache(size int) (*cache, error) {
	buckets, err := syscall.Mmap(-1, 0, size-size%bucketSize, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_ANON|syscall.MAP_PRIVATE)
	if err != nil {
		return nil, fmt.Errorf("take %d bytes for busy links: %w", size, err)
	}
	return &cache{buckets: buckets, reads: make(chan struct{}, concurrentReads)}, nil
}

func (c *cache) Close() error { return syscall.Munmap(c.buckets) }

// lock returns the bucket of a key, which has at most 48 bits.
func (c *cache) lock(key uint64) (bucket []byte, mu *sync.Mutex) {
	i, _ := bits.Mul64(key*0x9e3779b97f4a7c15, uint64(len(c.buckets)/bucketSize))
	mu = &c.locks[i%uint64(len(c.locks))]
	mu.Lock()
	return c.buckets[i*bucketSize:][:bucketSize], mu
}

// entryAt returns the key and the end of the entry at an offset. After the last, end is 0.
func entryAt(bucket []byte, at int) (key uint64, end int) {
	if at+cachedHead > bucketSize {
		return 0, 0
	}
	head := binary.LittleEndian.Uint64(bucket[at:])
	if end = at + cachedHead + int(uint16(head)); head == 0 || end > bucketSize { // part of it was pushed out
		return 0, 0
	}
	return head >> 16, end
}

// get returns a value in b.
func (c *cache) get(b []byte, key uint64) (value []byte, found bool) {
	bucket, mu := c.lock(key)
	defer mu.Unlock()
	for at := 0; ; {
		other, end := entryAt(bucket, at)
		if end == 0 {
			return b[:0], false
		}
		if other == key {
			b = append(b[:0], bucket[at+cachedHead:end]...)
			copy(bucket[end-at:], bucket[:at])
			writeEntry(bucket, key, b)
			return b, true
		}
		at = end
	}
}

// put may leave a key in its bucket twice, with the same value.
func (c *cache) put(key uint64, value []byte) {
	if len(value) == 0 || len(value) > maxCached {
		return
	}
	bucket, mu := c.lock(key)
	defer mu.Unlock()
	at, size := 0, cachedHead+len(value)
	for _, end := entryAt(bucket, at); end != 0 && end <= bucketSize-max(size, bucketSize/4); _, end = entryAt(bucket, at) {
		at = end
	}
	copy(bucket[at+size:], bucket[at:])
	writeEntry(bucket[at:], key, value)
}

func writeEntry(at []byte, key uint64, value []byte) {
	binary.LittleEndian.PutUint64(at, key<<16|uint64(len(value)))
	copy(at[cachedHead:], value)
}
