package queuesim

import "testing"

func TestAThousandWorkersComeNearTheIdealUnlessTheyAreOverloaded(t *testing.T) {
	model := Usual
	model.Batches = 5000

	result := Run(model, 1)
	if excess := result.Excess(result.Response, 50); len(result.Response) != 4500 || excess <= 0 || excess > 0.12 {
		t.Errorf("the median of %d batches is %.1f%% over the ideal", len(result.Response), 100*excess)
	}

	model.Load = 1.2
	result = Run(model, 1)
	if excess := result.Excess(result.Response, 50); excess < 1 {
		t.Errorf("under overload the median is only %.1f%% over the ideal", 100*excess)
	}
}
