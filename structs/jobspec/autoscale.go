package jobspec

import "github.com/twine/twine/structs"

func autoscaleFields(autoscale *structs.Autoscale) []field {
	return []field{
		attribute("min", &autoscale.Min, pointer(wholeNumber)),
		attribute("max", &autoscale.Max, wholeNumber),
		attribute("cpu", &autoscale.CPU, nonZero(share)),
		attribute("memory", &autoscale.Memory, nonZero(share)),
		attribute("shrink_after", &autoscale.ShrinkAfter, nonZero(duration)),
		attribute("predict", &autoscale.Predict, pointer(boolean)),
		attribute("start_up", &autoscale.StartUp, duration),
		namedBlocks("metric", "metrics", &autoscale.Metrics, metricFields),
	}
}

func metricFields(metric *structs.Metric, name string) []field {
	metric.Name = name
	return []field{
		attribute("target", &metric.Target, number),
		attribute("port", &metric.Port, nonZero(text)),
		attribute("path", &metric.Path, nonZero(text)),
		attribute("labels", &metric.Labels, mapOf(`{ method = "GET" }`, text)),
		attribute("max_age", &metric.MaxAge, nonZero(duration)),
	}
}

func rightsizeFields(rightsize *structs.Rightsize) []field {
	return []field{
		attribute("observe", &rightsize.Observe, nonZero(duration)),
		attribute("min_cpu", &rightsize.MinCPU, cores),
		attribute("max_cpu", &rightsize.MaxCPU, cores),
		attribute("min_memory", &rightsize.MinMemory, size),
		attribute("max_memory", &rightsize.MaxMemory, size),
	}
}
