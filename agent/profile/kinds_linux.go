package profile

// kindsOf lists the kinds so that each comes after those that may bring its keys into being.
func kindsOf(m *machine) []kind {
	return []kind{
		osImage{hook{m}}, kernel{m},
		modules{m}, hugepages{m}, transparentHugepages{m}, turbo{m}, governor{m}, prefetch{m}, controllers{m},
		nic{m}, irqAffinity{m}, sysctl{m}, scratch{m}, hook{m},
	}
}
