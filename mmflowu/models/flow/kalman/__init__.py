"""Training-free flow with a covariance, from a Kalman filter that runs down an image pyramid."""

from mmflowu.models.flow.kalman.estimator import KalmanFlow

__all__ = ['KalmanFlow']
