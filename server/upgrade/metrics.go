package upgrade

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/twine/twine/fsm"
)

var (
	levelGauge     = prometheus.NewDesc("twine_feature_level", "The cluster's feature level.", nil, nil)
	supportedGauge = prometheus.NewDesc("twine_server_supported_feature_level", "The highest feature level of this server.", nil, nil)
)

// Describe implements prometheus.Collector.
func (*Service) Describe(descriptions chan<- *prometheus.Desc) {
	descriptions <- levelGauge
	descriptions <- supportedGauge
}

// Collect implements prometheus.Collector.
func (s *Service) Collect(metrics chan<- prometheus.Metric) {
	metrics <- prometheus.MustNewConstMetric(supportedGauge, prometheus.GaugeValue, float64(fsm.FeatureLevel))
	if cluster := s.replicas.Root.Store.State().Cluster; cluster != nil {
		metrics <- prometheus.MustNewConstMetric(levelGauge, prometheus.GaugeValue, float64(cluster.FeatureLevel))
	}
}
