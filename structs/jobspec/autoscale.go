package jobspec

import (
	"errors"
	"fmt"
	"math"
	"strconv"

	"github.com/zclconf/go-cty/cty"

	"github.com/twine/twine/structs"
)

// numberSuchAs decodes a finite number, of which example is one.
func numberSuchAs(example string) decoder[float64] {
	return parsed(func(text string) (float64, error) {
		number, err := strconv.ParseFloat(text, 64)
		if err != nil || math.IsNaN(number) || math.IsInf(number, 0) {
			return 0, fmt.Errorf("%s is not a number, such as %s", quote(text), example)
		}
		return number, nil
	})
}

// share is a part of a request. Zero would pass for no target at all.
func share(value cty.Value) (float64, error) {
	number, err := numberSuchAs("0.6")(value)
	if err == nil && number == 0 {
		err = errors.New("it cannot be zero; it is a share of the request, such as 0.6")
	}
	return number, err
}

func autoscaleFields(autoscale *structs.Autoscale) []field {
	return []field{
		attribute("min", &autoscale.Min, pointer(wholeNumber)),
		attribute("max", &autoscale.Max, wholeNumber),
		attribute("cpu", &autoscale.CPU, share),
		attribute("memory", &autoscale.Memory, share),
		attribute("shrink_after", &autoscale.ShrinkAfter, nonZero(duration)),
		attribute("predict", &autoscale.Predict, pointer(boolean)),
		attribute("start_up", &autoscale.StartUp, duration),
		namedBlocks("metric", "metrics", &autoscale.Metrics, metricFields),
	}
}

func metricFields(metric *structs.Metric, name string) []field {
	metric.Name = name
	return []field{
		attribute("target", &metric.Target, numberSuchAs("100")),
		attribute("port", &metric.Port, nonZero(text)),
		attribute("path", &metric.Path, nonZero(text)),
		attribute("labels", &metric.Labels, textsByName(`{ method = "GET" }`)),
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
