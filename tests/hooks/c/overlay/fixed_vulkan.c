/* Draws a fixed picture with several frames in flight, as an engine does. Its images are only for drawing on, its
 * framebuffer is imageless, and each present names a small changed region. With a word, its format is sRGB. */
#define VK_USE_PLATFORM_XLIB_KHR
#include <vulkan/vulkan.h>

#include "window.h"

#define CALL(call) REQUIRE((call) >= VK_SUCCESS)
#define TYPE(name) .sType = VK_STRUCTURE_TYPE_##name

enum { MAX_IMAGES = 8, IN_FLIGHT = 3 };

static VkDevice device;
static VkQueue queue;
static VkSurfaceKHR surface;
static VkRenderPass pass;
static VkCommandBuffer commands[IN_FLIGHT];
static VkFormat format;
static const VkImageUsageFlags USAGE = VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT;

static void record(VkCommandBuffer buffer, VkFramebuffer framebuffer, VkImageView view, VkExtent2D size) {
  CALL(vkBeginCommandBuffer(buffer, &(VkCommandBufferBeginInfo){TYPE(COMMAND_BUFFER_BEGIN_INFO)}));
  VkRenderPassAttachmentBeginInfo views = {TYPE(RENDER_PASS_ATTACHMENT_BEGIN_INFO), NULL, 1, &view};
  VkClearValue ground = {.color.float32 = {0.2, 0.5, 0.8, 1}};
  vkCmdBeginRenderPass(buffer, &(VkRenderPassBeginInfo){TYPE(RENDER_PASS_BEGIN_INFO), &views, pass, framebuffer, {{0, 0}, size}, 1, &ground}, 0);
  VkClearAttachment stripe = {VK_IMAGE_ASPECT_COLOR_BIT, 0, {.color.float32 = {1, 0.5, 0, 1}}};
  vkCmdClearAttachments(buffer, 1, &stripe, 1, &(VkClearRect){{{150, 0}, {50, size.height}}, 0, 1});
  vkCmdEndRenderPass(buffer);
  CALL(vkEndCommandBuffer(buffer));
}

/* Returns whether the swapchain must be made again. */
static int draw_until_resized(VkExtent2D size) {
  VkSwapchainKHR swapchain;
  CALL(vkCreateSwapchainKHR(device, &(VkSwapchainCreateInfoKHR){TYPE(SWAPCHAIN_CREATE_INFO_KHR), .surface = surface, .minImageCount = 4,
       .imageFormat = format, .imageExtent = size, .imageArrayLayers = 1, .imageUsage = USAGE, .preTransform = 1, .compositeAlpha = 1,
       .presentMode = VK_PRESENT_MODE_FIFO_KHR}, NULL, &swapchain));
  VkImage images[MAX_IMAGES];
  VkImageView views[MAX_IMAGES];
  VkSemaphore acquired[MAX_IMAGES], drawn[MAX_IMAGES];
  VkFence fences[MAX_IMAGES];
  uint32_t count;
  CALL(vkGetSwapchainImagesKHR(device, swapchain, &count, NULL));
  CALL(vkGetSwapchainImagesKHR(device, swapchain, &count, images));
  for (uint32_t at = 0; at < count; at++) {
    CALL(vkCreateImageView(device, &(VkImageViewCreateInfo){TYPE(IMAGE_VIEW_CREATE_INFO), .image = images[at], .viewType = VK_IMAGE_VIEW_TYPE_2D,
         .format = format, .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1}}, NULL, &views[at]));
    CALL(vkCreateSemaphore(device, &(VkSemaphoreCreateInfo){TYPE(SEMAPHORE_CREATE_INFO)}, NULL, &acquired[at]));
    CALL(vkCreateSemaphore(device, &(VkSemaphoreCreateInfo){TYPE(SEMAPHORE_CREATE_INFO)}, NULL, &drawn[at]));
    CALL(vkCreateFence(device, &(VkFenceCreateInfo){TYPE(FENCE_CREATE_INFO), NULL, VK_FENCE_CREATE_SIGNALED_BIT}, NULL, &fences[at]));
  }
  VkFramebufferAttachmentImageInfo image = {TYPE(FRAMEBUFFER_ATTACHMENT_IMAGE_INFO), NULL, 0, USAGE, size.width, size.height, 1, 1, &format};
  VkFramebufferAttachmentsCreateInfo attachments = {TYPE(FRAMEBUFFER_ATTACHMENTS_CREATE_INFO), NULL, 1, &image};
  VkFramebuffer framebuffer;
  CALL(vkCreateFramebuffer(device, &(VkFramebufferCreateInfo){TYPE(FRAMEBUFFER_CREATE_INFO), &attachments, VK_FRAMEBUFFER_CREATE_IMAGELESS_BIT,
       pass, 1, NULL, size.width, size.height, 1}, NULL, &framebuffer));

  int goes_on = 1;
  VkResult result = VK_SUCCESS;
  for (int slot = 0; result == VK_SUCCESS && (goes_on = handle_events()) && (uint32_t)width == size.width; slot = (slot + 1) % IN_FLIGHT) {
    uint32_t index;
    CALL(vkWaitForFences(device, 1, &fences[slot], 1, UINT64_MAX));
    if (vkAcquireNextImageKHR(device, swapchain, UINT64_MAX, acquired[slot], NULL, &index) < 0) break;
    CALL(vkResetFences(device, 1, &fences[slot]));
    record(commands[slot], framebuffer, views[index], size);
    VkPipelineStageFlags stage = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
    CALL(vkQueueSubmit(queue, 1, &(VkSubmitInfo){TYPE(SUBMIT_INFO), NULL, 1, &acquired[slot], &stage, 1, &commands[slot], 1, &drawn[index]}, fences[slot]));
    VkPresentRegionsKHR regions = {TYPE(PRESENT_REGIONS_KHR), NULL, 1, &(VkPresentRegionKHR){1, &(VkRectLayerKHR){{0, 0}, {1, 1}, 0}}};
    result = vkQueuePresentKHR(queue, &(VkPresentInfoKHR){TYPE(PRESENT_INFO_KHR), &regions, 1, &drawn[index], 1, &swapchain, &index, NULL});
  }

  CALL(vkDeviceWaitIdle(device));
  vkDestroyFramebuffer(device, framebuffer, NULL);
  for (uint32_t at = 0; at < count; at++) {
    vkDestroyImageView(device, views[at], NULL), vkDestroyFence(device, fences[at], NULL);
    vkDestroySemaphore(device, acquired[at], NULL), vkDestroySemaphore(device, drawn[at], NULL);
  }
  vkDestroySwapchainKHR(device, swapchain, NULL);
  return goes_on;
}

int main(int count, char **words) {
  format = count > 1 && words[1] ? VK_FORMAT_B8G8R8A8_SRGB : VK_FORMAT_B8G8R8A8_UNORM;
  REQUIRE((x11 = XOpenDisplay(NULL)));
  Window window = open_window(DefaultVisual(x11, 0));
  VkInstance instance;
  CALL(vkCreateInstance(&(VkInstanceCreateInfo){TYPE(INSTANCE_CREATE_INFO), .enabledExtensionCount = 2,
       .pApplicationInfo = &(VkApplicationInfo){TYPE(APPLICATION_INFO), .apiVersion = VK_API_VERSION_1_2},
       .ppEnabledExtensionNames = (const char *[]){"VK_KHR_surface", "VK_KHR_xlib_surface"}}, NULL, &instance));
  CALL(vkCreateXlibSurfaceKHR(instance, &(VkXlibSurfaceCreateInfoKHR){TYPE(XLIB_SURFACE_CREATE_INFO_KHR), .dpy = x11, .window = window}, NULL, &surface));
  VkPhysicalDevice physical;
  CALL(vkEnumeratePhysicalDevices(instance, &(uint32_t){1}, &physical));
  VkPhysicalDeviceVulkan12Features features = {TYPE(PHYSICAL_DEVICE_VULKAN_1_2_FEATURES), .imagelessFramebuffer = 1};
  CALL(vkCreateDevice(physical, &(VkDeviceCreateInfo){TYPE(DEVICE_CREATE_INFO), &features, .queueCreateInfoCount = 1,
       .pQueueCreateInfos = &(VkDeviceQueueCreateInfo){TYPE(DEVICE_QUEUE_CREATE_INFO), .queueCount = 1, .pQueuePriorities = &(float){1}},
       .enabledExtensionCount = 2, .ppEnabledExtensionNames = (const char *[]){"VK_KHR_swapchain", "VK_KHR_incremental_present"}}, NULL, &device));
  vkGetDeviceQueue(device, 0, 0, &queue);
  VkAttachmentDescription attachment = {0, format, 1, VK_ATTACHMENT_LOAD_OP_CLEAR, .finalLayout = VK_IMAGE_LAYOUT_PRESENT_SRC_KHR};
  VkSubpassDescription subpass = {.colorAttachmentCount = 1, .pColorAttachments = &(VkAttachmentReference){0, VK_IMAGE_LAYOUT_COLOR_ATTACHMENT_OPTIMAL}};
  CALL(vkCreateRenderPass(device, &(VkRenderPassCreateInfo){TYPE(RENDER_PASS_CREATE_INFO), NULL, 0, 1, &attachment, 1, &subpass, 0, NULL}, NULL, &pass));
  VkCommandPool pool;
  CALL(vkCreateCommandPool(device, &(VkCommandPoolCreateInfo){TYPE(COMMAND_POOL_CREATE_INFO), NULL, VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT, 0}, NULL, &pool));
  CALL(vkAllocateCommandBuffers(device, &(VkCommandBufferAllocateInfo){TYPE(COMMAND_BUFFER_ALLOCATE_INFO), NULL, pool, 0, IN_FLIGHT}, commands));
  VkSurfaceCapabilitiesKHR offered;
  do {
    CALL(vkGetPhysicalDeviceSurfaceCapabilitiesKHR(physical, surface, &offered));
  } while (draw_until_resized(offered.currentExtent));
  vkDestroyCommandPool(device, pool, NULL), vkDestroyRenderPass(device, pass, NULL), vkDestroyDevice(device, NULL);
  vkDestroySurfaceKHR(instance, surface, NULL), vkDestroyInstance(instance, NULL);
}
