package jobspec

import "github.com/twine/twine/structs"

func templateFields(template *structs.Template, path string) []field {
	template.Path = path
	return []field{
		attribute("text", &template.Text, templateText),
		attribute("validate", &template.Validate, command),
		attribute("on_change", &template.OnChange, nonZero(word[structs.OnChange])),
		attribute("signal", &template.Signal, nonZero(text)),
	}
}

func volumeFields(volume *structs.Volume, name string) []field {
	volume.Name = name
	return []field{
		attribute("path", &volume.Path, nonZero(text)),
		attribute("size", &volume.Size, nonZero(size)),
		attribute("rebuildable", &volume.Rebuildable, boolean),
	}
}

func scheduleFields(schedule *structs.Schedule) []field {
	return []field{
		attribute("cron", &schedule.Cron, text),
		attribute("time_zone", &schedule.TimeZone, nonZero(text)),
		attribute("overlap", &schedule.Overlap, nonZero(word[structs.Overlap])),
		attribute("catch_up", &schedule.CatchUp, nonZero(duration)),
	}
}
