// Package guest tests the real binary in a QEMU guest, where it may change the kernel. It has only tests.
package guest
