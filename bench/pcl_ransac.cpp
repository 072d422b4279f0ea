// PCL's RANSAC and refit behind a C interface. Converting the points is not part of the timed call.
#include <pcl/point_types.h>
#include <pcl/sample_consensus/ransac.h>
#include <pcl/sample_consensus/sac_model_circle.h>
#include <pcl/sample_consensus/sac_model_sphere.h>

#include <chrono>

namespace {

using Point = pcl::PointXYZ;
using Cloud = pcl::PointCloud<Point>;
using Model = pcl::SampleConsensusModel<Point>;

}  // namespace

extern "C" {

Cloud::Ptr* make_cloud(const double* points, long n, long d) {
    auto cloud = pcl::make_shared<Cloud>();
    cloud->reserve(n);
    for (const double* p = points; p < points + n * d; p += d)
        cloud->emplace_back(p[0], p[1], d == 3 ? p[2] : 0.0);
    return new Cloud::Ptr(cloud);
}

void free_cloud(Cloud::Ptr* cloud) { delete cloud; }

// Writes the centre and radius, or nothing if PCL finds none. Returns the seconds taken.
double fit(const Cloud::Ptr* cloud, long d, double threshold, double low, double high, double* out) {
    const auto start = std::chrono::steady_clock::now();
    Model::Ptr model;
    if (d == 2) model = pcl::make_shared<pcl::SampleConsensusModelCircle2D<Point>>(*cloud);
    else model = pcl::make_shared<pcl::SampleConsensusModelSphere<Point>>(*cloud);
    model->setRadiusLimits(low, high);
    pcl::RandomSampleConsensus<Point> ransac(model, threshold);
    if (ransac.computeModel()) {
        pcl::Indices inliers;
        Eigen::VectorXf rough, refined;
        ransac.getInliers(inliers);
        ransac.getModelCoefficients(rough);
        model->optimizeModelCoefficients(inliers, rough, refined);
        for (long j = 0; j <= d; ++j) out[j] = refined[j];
    }
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}
}
